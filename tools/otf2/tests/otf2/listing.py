"""Lists an archive's events as libotf2 reads them, and checks what its own tools do not."""

import sys
from collections import Counter, defaultdict

import otf2


def describe(event, world_rank):
    kind = type(event).__name__
    if kind in ("Enter", "Leave"):
        return [f"{kind} {event.region.canonical_name.encode().hex()}" if OURS
                else f"{kind} {event.region.name.encode().hex()}"]
    if kind in ("MpiSend", "MpiIsend", "MpiRecv", "MpiIrecv"):
        sends = kind in ("MpiSend", "MpiIsend")
        peer = world_rank(event.communicator, event.receiver if sends else event.sender)
        request = getattr(event, "request_id", 0)
        return [f"{'Send' if sends else 'Recv'} {peer} {event.msg_tag} {event.msg_length} {request}"]
    if kind in ("MpiIsendComplete", "MpiIrecvRequest", "MpiRequestCancelled"):
        return [f"{kind} {event.request_id}"]
    if kind in ("MpiCollectiveBegin", "NonBlockingCollectiveRequest"):
        return [f"Begin {getattr(event, 'request_id', 0)}"]
    if kind in ("MpiCollectiveEnd", "NonBlockingCollectiveComplete"):
        root = -1 if event.root == 2**32 - 1 else world_rank(event.communicator, event.root)
        sizes = f"{event.size_sent} {event.size_received}"
        return [f"End {event.collective_op.value} {root} {sizes} {getattr(event, 'request_id', 0)}"]
    if kind == "Metric":
        pairs = zip(event.metric.members, event.values)
        return [f"Metric {member.name} {int(value * 4)}" for member, value in pairs]
    if kind == "ParameterUnsignedInt":
        return [f"{event.parameter.name} {event.value}"]
    if kind == "BufferFlush":
        return ["Flush"]
    if kind == "MeasurementOnOff" and event.measurement_mode == otf2.MeasurementMode.OFF:
        return ["Gap"]
    return []


OURS = sys.argv[2] == "ours"
with otf2.reader.open(sys.argv[1]) as trace:
    clock = trace.definitions.clock_properties
    locations = list(trace.definitions.locations)
    stacks, last, counts, lines = defaultdict(list), Counter(), Counter(), defaultdict(list)
    in_flight = Counter()

    def rank_of(location):
        return int(location.group.name.removeprefix("MPI Rank "))

    def world_rank(communicator, rank):
        return rank_of(communicator.group.members[rank])

    for location, event in trace.events:
        kind = type(event).__name__
        assert event.time >= last[location], f"time steps back on {location}"
        last[location] = event.time
        counts[location] += 1
        if kind == "Enter":
            stacks[location].append(event.region)
        elif kind == "Leave":
            assert stacks[location].pop() is event.region, f"regions cross on {location}"
        elif kind in ("MpiSend", "MpiIsend"):
            ends = rank_of(location), world_rank(event.communicator, event.receiver)
            in_flight[ends, event.communicator, event.msg_tag, event.msg_length] += 1
        elif kind in ("MpiRecv", "MpiIrecv"):
            ends = world_rank(event.communicator, event.sender), rank_of(location)
            in_flight[ends, event.communicator, event.msg_tag, event.msg_length] -= 1
        ns = event.time * 10**9 // clock.timer_resolution
        lines[location] += [f"{ns} {line}" for line in describe(event, world_rank)]

    assert not any(stacks.values()), "a region is left open"
    assert not any(in_flight.values()), "a message lacks an end"
    for location in locations:
        assert counts[location] == location.number_of_events, f"wrong count on {location}"
        for line in lines[location]:
            print(rank_of(location), line)
