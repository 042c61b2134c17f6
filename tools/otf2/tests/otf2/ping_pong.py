"""Has libotf2 write a job in the style of Score-P: two ranks that send a message back and forth."""

import sys

import otf2

# The clock is no multiple of a nanosecond, like a processor's cycle counter.
with otf2.writer.open(sys.argv[1], timer_resolution=2_100_000_000) as trace:
    define = trace.definitions
    host = define.system_tree_node("alpha")
    groups = [define.location_group(f"MPI Rank {rank}", system_tree_parent=host) for rank in (0, 1)]
    threads = [define.location("Master thread", group=group) for group in groups]
    mpi = otf2.Paradigm.MPI
    define.group("all", otf2.GroupType.COMM_LOCATIONS, mpi, members=threads)
    world = define.comm("world", define.group("world", otf2.GroupType.COMM_GROUP, mpi, members=[0, 1]))
    main = define.region("main", source_file="ping-pong.c", begin_line_number=5)
    send, receive = (
        define.region(name, paradigm=mpi, region_role=otf2.RegionRole.POINT2POINT)
        for name in ("MPI_Send", "MPI_Recv")
    )
    cycles = define.metric_member(
        "PAPI_TOT_CYC", metric_mode=otf2.MetricMode.ACCUMULATED_START, value_type=otf2.Type.UINT64
    )
    counters = define.metric_class([cycles], occurrence=otf2.MetricOccurrence.SYNCHRONOUS_STRICT)

    for rank, thread in enumerate(threads):
        events = trace.event_writer_from_location(thread)
        events.metric(1000, counters, [0])
        events.enter(1000, main)
        for turn in range(6):
            start, size = 21_000 * (turn + 1), 1024 << (turn // 2)
            if turn % 2 == rank:
                events.enter(start + 4200, send)
                events.mpi_send(start + 6300, 1 - rank, world, 10 + rank, size)
                events.leave(start + 8401, send)
            else:
                events.enter(start, receive)
                events.mpi_recv(start + 10_500, 1 - rank, world, 11 - rank, size)
                events.leave(start + 10_503, receive)
        events.metric(200_000, counters, [150_000 + rank])
        events.leave(200_000, main)
