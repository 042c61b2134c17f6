"""Has libotf2 write a thread's life, between records that the model has no place for."""

import sys

import otf2

with otf2.writer.open(sys.argv[1], timer_resolution=1_000_000) as trace:
    define = trace.definitions
    process = define.location_group("Process", system_tree_parent=define.system_tree_node("host"))
    main, worker = (define.location(name, group=process) for name in ("main", "worker"))
    pthread = otf2.Paradigm.PTHREAD
    define.group("all", otf2.GroupType.COMM_LOCATIONS, pthread, members=[main, worker])
    team = define.comm("team", define.group("team", otf2.GroupType.COMM_GROUP, pthread, members=[0, 1]))
    work = define.region("work")

    events = trace.event_writer_from_location(main)
    events.omp_fork(1, 2**32 - 1)
    for record in (events.omp_task_create, events.omp_task_switch, events.omp_task_complete):
        record(1, 2**64 - 1)
    events.thread_create(2, team, 0)
    events.thread_acquire_lock(3, pthread, 1, 1)
    events.thread_wait(9, team, 0)
    events = trace.event_writer_from_location(worker)
    events.thread_begin(4, team, 0)
    events.enter(5, work)
    events.leave(6, work)
    events.thread_end(7, team, 0)
