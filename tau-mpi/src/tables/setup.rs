//! The start and the end of MPI, and the making of communicators.

use crate::wrap::prelude::*;
use crate::{constructors, lifetime};

pub static ROWS: &[Rows] = &[
    wrappers! { always [exported ""]:
        MPI_Init(argc, argv) => lifetime::initialise;
        MPI_Init_thread(argc, argv, required, provided) => lifetime::initialise;
        MPI_Abort(comm, code) => |call| lifetime::abort(code, call);
    },
    wrappers! { always [hidden ""]:
        MPI_Session_init(info, on_error, new) => |call| lifetime::begin_session(new, call);
    },
    wrappers! { selected [exported ""]:
        MPI_Finalize() => lifetime::finalise;
    },
    // Communicators are tracked even while MESSAGE is not selected, because it may be selected later.
    wrappers! { ready [exported ""]:
        MPI_Comm_dup(comm, new) => |call| constructors::copy(comm, new, call);
        MPI_Comm_dup_with_info(comm, info, new) => |call| constructors::copy(comm, new, call);
        MPI_Comm_create | MPI_Cart_sub | MPI_Intercomm_merge(comm, how, new)
            => |call| constructors::create(comm, new, call);
        MPI_Comm_split(comm, colour, key, new) => |call| constructors::create(comm, new, call);
        MPI_Comm_split_type(comm, kind, key, info, new)
            => |call| constructors::create(comm, new, call);
        MPI_Cart_create | MPI_Graph_create(comm, size, shape, links, reorder, new)
            => |call| constructors::create(comm, new, call);
        MPI_Dist_graph_create(comm, n, sources, degrees, targets, weights, info, reorder, new)
            => |call| constructors::create(comm, new, call);
        MPI_Dist_graph_create_adjacent(
            comm, ins, sources, in_weights, outs, targets, out_weights, info, reorder, new
        ) => |call| constructors::create(comm, new, call);
        MPI_Comm_create_group(comm, members, tag, new)
            => |call| constructors::create_among_some(comm, new, call);
        MPI_Comm_idup(comm, new, request) => |call| constructors::copy_later(comm, new, call);
        MPI_Intercomm_create(comm, leader, bridge, other_leader, tag, new)
            => |call| constructors::connect(new, call);
        MPI_Comm_free(old) => |call| constructors::free(old, call);
        MPI_Comm_disconnect(old) => |call| (crate::freed::free_all(), constructors::free(old, call)).1;
    },
    wrappers! { ready [hidden ""]:
        MPI_Session_finalize(old) => |call| lifetime::end_session(old, call);
        MPI_Comm_idup_with_info(comm, info, new, request)
            => |call| constructors::copy_later(comm, new, call);
        MPI_Comm_create_from_group(members, label, info, on_error, new)
            => |call| constructors::connect(new, call);
        MPI_Intercomm_create_from_groups(own, leader, other, other_leader, label, info, on_error, new)
            => |call| constructors::connect(new, call);
    },
];
