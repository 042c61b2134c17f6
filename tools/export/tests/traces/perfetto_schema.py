"""Parses a trace with Perfetto's schema, and prints what it holds as JSON."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

trace = Trace.FromString(Path(sys.argv[1]).read_bytes())
size = trace.ByteSize()
trace.DiscardUnknownFields()

names, places, tracks = {}, {}, set()
stacks, slices, sources = defaultdict(list), [], set()
for packet in trace.packet:
    names.update({entry.iid: entry.name for entry in packet.interned_data.event_names})
    for place in packet.interned_data.source_locations:
        places[place.iid] = (place.file_name, place.line_number)
    if packet.HasField("track_descriptor"):
        tracks.add(packet.track_descriptor.uuid)
    event = packet.track_event
    assert not event.type or event.track_uuid in tracks
    if event.type == TrackEvent.TYPE_SLICE_BEGIN:
        stacks[event.track_uuid].append((packet.timestamp, names[event.name_iid]))
        if event.source_location_iid:
            sources.add(places[event.source_location_iid])
    elif event.type == TrackEvent.TYPE_SLICE_END:
        begin, name = stacks[event.track_uuid].pop()
        slices.append((begin, packet.timestamp - begin, name))

found = {"slices": sorted(slices), "sources": sorted(sources)}
print(json.dumps({"unknown_fields": size - trace.ByteSize(), **found}))
