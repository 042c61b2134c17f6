//! One-sided communication.

use crate::transfers::Transfer::{Accumulate, Get, Put};
use crate::wrap::prelude::*;
use crate::{transfers, windows};

pub static ROWS: &[Rows] = &[
    // Windows are tracked even while MESSAGE is not selected.
    wrappers! { ready [exported "", hidden "_c"]:
        MPI_Win_create(base, size, unit, info, comm, new) => |call| windows::create(comm, new, call);
        MPI_Win_allocate | MPI_Win_allocate_shared(size, unit, info, comm, base, new)
            => |call| windows::create(comm, new, call);
    },
    wrappers! { ready [exported ""]:
        MPI_Win_create_dynamic(info, comm, new) => |call| windows::create(comm, new, call);
        MPI_Win_free(old) => |call| windows::free(old, call);
    },
    wrappers! { selected [exported "", hidden "_c"]:
        MPI_Put(data, count, datatype, to, offset, room, layout, window)
            => |call| transfers::remote(Put, (count, datatype), to, call);
        MPI_Rput(data, count, datatype, to, offset, room, layout, window, request)
            => |call| transfers::remote(Put, (count, datatype), to, call);
        MPI_Get(data, count, datatype, from, offset, room, layout, window)
            => |call| transfers::remote(Get, (count, datatype), from, call);
        MPI_Rget(data, count, datatype, from, offset, room, layout, window, request)
            => |call| transfers::remote(Get, (count, datatype), from, call);
        MPI_Accumulate(data, count, datatype, to, offset, room, layout, op, window)
            => |call| transfers::remote(Accumulate, (count, datatype), to, call);
        MPI_Raccumulate(data, count, datatype, to, offset, room, layout, op, window, request)
            => |call| transfers::remote(Accumulate, (count, datatype), to, call);
        MPI_Get_accumulate(a, b, c, result, count, datatype, to, offset, room, layout, op, window)
            => |call| transfers::remote(Accumulate, (count, datatype), to, call);
        MPI_Rget_accumulate(
            a, b, c, result, count, datatype, to, offset, room, layout, op, window, request
        ) => |call| transfers::remote(Accumulate, (count, datatype), to, call);
    },
    wrappers! { selected [exported ""]:
        MPI_Fetch_and_op(data, result, datatype, to, offset, op, window)
            => |call| transfers::remote(Accumulate, (1, datatype), to, call);
        MPI_Compare_and_swap(data, expected, result, datatype, to, offset, window)
            => |call| transfers::remote(Accumulate, (1, datatype), to, call);

        MPI_Win_fence(assertions, window) => |call| windows::fence(window, call);
        MPI_Win_post(group, assertions, window) => |call| windows::post(group, window, call);
        MPI_Win_start(group, assertions, window) => |call| windows::start(group, window, call);
        MPI_Win_complete(window) => |call| windows::complete(window, call);
        MPI_Win_wait(window) => |call| windows::wait(window, call);
        MPI_Win_test(window, flag) => |call| windows::test(window, flag, call);
        MPI_Win_lock(code, to, assertions, window) => |call| windows::acquire(Some((code, to)), window, call);
        MPI_Win_lock_all(assertions, window) => |call| windows::acquire(None, window, call);
        MPI_Win_flush | MPI_Win_flush_local(to, window) => |call| windows::flush(Some(to), window, call);
        MPI_Win_flush_all | MPI_Win_flush_local_all(window) => |call| windows::flush(None, window, call);
        MPI_Win_unlock(to, window) => |call| windows::release(Some(to), window, call);
        MPI_Win_unlock_all(window) => |call| windows::release(None, window, call);
        MPI_Win_sync(window);
    },
];
