//! Messages and requests.

use crate::messages::{self, From, To};
use crate::requests::{self, Batch, Completes};
use crate::wrap::prelude::*;

pub static ROWS: &[Rows] = &[
    // Persistent requests are tracked even while MESSAGE is not selected.
    wrappers! { ready [exported "", hidden "_c"]:
        MPI_Send_init | MPI_Bsend_init | MPI_Rsend_init | MPI_Ssend_init(
            data, count, datatype, to, tag, comm, request
        ) => |call| messages::prepare_send(To(count, datatype, to, tag), comm, request, call);
        MPI_Recv_init(data, count, datatype, from, tag, comm, request)
            => |call| messages::prepare_receive(From(from, tag), comm, request, call);
    },
    wrappers! { ready [exported ""]:
        MPI_Request_free(request) => |call| requests::free(request, call);
    },
    wrappers! { ready [hidden ""]:
        MPI_Psend_init(data, length, large_count, datatype, to, tag, comm, info, request) => |call| {
            let partitions = (true, length, To(large_count, datatype, to, tag));
            messages::prepare_partitions(partitions, (comm, request), call)
        };
        MPI_Precv_init(data, length, large_count, datatype, from, tag, comm, info, request) => |call| {
            let partitions = (false, length, To(large_count, datatype, from, tag));
            messages::prepare_partitions(partitions, (comm, request), call)
        };
    },
    wrappers! { self_timed [exported "", hidden "_c"]:
        MPI_Send | MPI_Bsend | MPI_Rsend | MPI_Ssend(data, count, datatype, to, tag, comm)
            => |call| messages::send(&WRAPPER, To(count, datatype, to, tag), comm, call);
    },
    wrappers! { selected [exported "", hidden "_c"]:
        MPI_Isend | MPI_Ibsend | MPI_Irsend | MPI_Issend(data, count, datatype, to, tag, comm, request)
            => |call| messages::begin_send(To(count, datatype, to, tag), comm, request, call);
        MPI_Recv(data, count, datatype, from, tag, comm; status)
            => |call| messages::receive(From(from, tag), comm, status, call);
        MPI_Irecv(data, count, datatype, from, tag, comm, request)
            => |call| messages::begin_receive(From(from, tag), comm, request, call);
        MPI_Sendrecv(
            input, count, datatype, to, send_tag, output, room, receive_type, from, tag, comm; status
        ) => |call| {
            messages::exchange((To(count, datatype, to, send_tag), From(from, tag)), comm, status, call)
        };
        MPI_Sendrecv_replace(data, count, datatype, to, send_tag, from, tag, comm; status) => |call| {
            messages::exchange((To(count, datatype, to, send_tag), From(from, tag)), comm, status, call)
        };
        MPI_Mrecv(data, count, datatype, message; status)
            => |call| messages::receive_claimed(message, status, call);
        MPI_Imrecv(data, count, datatype, message, request)
            => |call| messages::begin_claimed(message, request, call);
    },
    wrappers! { selected [hidden "", hidden "_c"]:
        MPI_Isendrecv(
            input, send_count, send_type, to, send_tag, output, count, datatype, from, tag, comm, request
        ) => |call| {
            let ends = (To(send_count, send_type, to, send_tag), From(from, tag));
            messages::begin_exchange(ends, (comm, request), call)
        };
        MPI_Isendrecv_replace(data, count, datatype, to, send_tag, from, tag, comm, request) => |call| {
            let ends = (To(count, datatype, to, send_tag), From(from, tag));
            messages::begin_exchange(ends, (comm, request), call)
        };
    },
    wrappers! { selected [hidden ""]:
        MPI_Pready(partition, started) => |call| requests::mark_ready(started, 1, call);
        MPI_Pready_range(first, last, started)
            => |call| requests::mark_ready(started, last.saturating_sub(first).saturating_add(1), call);
        MPI_Pready_list(length, partitions, started) => |call| requests::mark_ready(started, length, call);
        MPI_Parrived(started, partition, flag) => |call| messages::peek(flag, call);
    },
    wrappers! { selected [exported ""]:
        MPI_Probe(from, tag, comm, status) => |call| messages::probe(From(from, tag), comm, call);
        MPI_Iprobe(from, tag, comm, flag, status) => |call| messages::peek(flag, call);
        MPI_Mprobe(from, tag, comm, message, status)
            => |call| messages::claim(From(from, tag), comm, (None, message), call);
        MPI_Improbe(from, tag, comm, flag, message, status)
            => |call| messages::claim(From(from, tag), comm, (Some(flag), message), call);
        MPI_Request_get_status(started, flag, status) => |call| messages::peek(flag, call);

        MPI_Start(request) => |call| requests::start(1, request, call);
        MPI_Startall(length, request) => |call| requests::start(length, request, call);
        MPI_Cancel(request);
        MPI_Wait(request; status)
            => |call| requests::wait(Batch(1, request, status), Completes::All, call);
        MPI_Waitall(length, request; status)
            => |call| requests::wait(Batch(length, request, status), Completes::All, call);
        MPI_Waitany(length, request, index; status)
            => |call| requests::wait(Batch(length, request, status), Completes::One(index), call);
        MPI_Waitsome(length, request, completed, index; status) => |call| {
            requests::wait(Batch(length, request, status), Completes::Some(completed, index), call)
        };
        MPI_Test(request, flag; status)
            => |call| requests::test(Batch(1, request, status), Completes::AllIf(flag), call);
        MPI_Testall(length, request, flag; status)
            => |call| requests::test(Batch(length, request, status), Completes::AllIf(flag), call);
        MPI_Testany(length, request, index, flag; status)
            => |call| requests::test(Batch(length, request, status), Completes::One(index), call);
        MPI_Testsome(length, request, completed, index; status) => |call| {
            requests::test(Batch(length, request, status), Completes::Some(completed, index), call)
        };
        MPI_Buffer_attach | MPI_Buffer_detach(data, size);
    },
];
