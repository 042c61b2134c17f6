"""Prints each region of an OTF2 archive as [begin, length, name], with times from argument 2."""

import json
import sys
from collections import defaultdict

import otf2

stacks, slices = defaultdict(list), []
with otf2.reader.open(sys.argv[1]) as trace:
    for location, event in trace.events:
        if isinstance(event, otf2.events.Enter):
            stacks[location].append(event)
        elif isinstance(event, otf2.events.Leave):
            entry = stacks[location].pop()
            assert entry.region == event.region
            begin = entry.time - int(sys.argv[2])
            slices.append((begin, event.time - entry.time, event.region.name))
assert not any(stacks.values())
print(json.dumps(sorted(slices)))
