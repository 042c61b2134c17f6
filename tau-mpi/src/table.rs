//! Every function that is wrapped: its names, its parameters, and what records more than its time.
//!
//! A parameter's name decides its type (see `type_of`). `call` makes the real call; where a `;`
//! comes before `status`, it takes the status to use.
//!
//! Queries such as `MPI_Comm_rank` and `MPI_Wtime` are left out. They tell nothing, and a linker
//! drops the MPI library from a program that needs none of its symbols.
#![allow(unsafe_code)]
#![allow(clippy::too_many_arguments, reason = "MPI decides them")]
#![allow(clippy::redundant_closure_call, reason = "a row's handler is a closure")]

use std::ffi::c_int;

use tau::__private::adapter::IoInterface::{MpiCollective, MpiIndependent};
use tau::__private::adapter::IoOperation::{Read, Write};
use tau::__private::adapter::Operation;

use crate::arguments::{Buffer, FileHandle, FileHandles, Handle, Handles, Ints, Statuses, Text};
use crate::call::Code;
use crate::collectives::Blocks::{Counted, Equal, Typed};
use crate::collectives::Flow;
use crate::messages::{From, To};
use crate::requests::{Batch, Completes};
use crate::symbols::Function;
use crate::transfers::Transfer::{Accumulate, Get, Put};
use crate::{collectives, constructors, files, lifetime, messages, requests, transfers, world};

wrappers! { always:
    MPI_Init(argc, argv) => lifetime::initialise;
    MPI_Init_thread(argc, argv, required, provided) => lifetime::initialise;
    MPI_Abort(comm, code) => |call| lifetime::abort(code, call);
}

// Communicators and persistent requests are tracked even while MESSAGE is not selected, because it may
// be selected later.
wrappers! { ready:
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
    MPI_Comm_create_group(comm, group, tag, new)
        => |call| constructors::create_among_some(comm, new, call);
    MPI_Comm_idup(comm, new, request) => |call| constructors::copy_later(comm, new, call);
    MPI_Intercomm_create(comm, leader, bridge, other_leader, tag, new)
        => |call| constructors::connect(new, call);
    MPI_Comm_free | MPI_Comm_disconnect(old) => |call| constructors::free(old, call);

    MPI_Send_init | MPI_Bsend_init | MPI_Rsend_init | MPI_Ssend_init(
        data, count, datatype, to, tag, comm, request
    ) => |call| messages::prepare_send(To(count, datatype, to, tag), comm, request, call);
    MPI_Recv_init(data, count, datatype, from, tag, comm, request)
        => |call| messages::prepare_receive(From(from, tag), comm, request, call);
    MPI_Request_free(request) => |call| requests::free(request, call);
}

wrappers! { selected:
    MPI_Finalize() => lifetime::finalise;

    MPI_Send | MPI_Bsend | MPI_Rsend | MPI_Ssend(data, count, datatype, to, tag, comm)
        => |call| messages::send(To(count, datatype, to, tag), comm, call);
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

    MPI_Probe(from, tag, comm, status) => |call| messages::probe(From(from, tag), comm, call);
    MPI_Iprobe(from, tag, comm, flag, status);
    MPI_Mprobe(from, tag, comm, message, status)
        => |call| messages::claim(From(from, tag), comm, (None, message), call);
    MPI_Improbe(from, tag, comm, flag, message, status)
        => |call| messages::claim(From(from, tag), comm, (Some(flag), message), call);
    MPI_Mrecv(data, count, datatype, message; status)
        => |call| messages::receive_claimed(message, status, call);
    MPI_Imrecv(data, count, datatype, message, request)
        => |call| messages::begin_claimed(message, request, call);

    MPI_Start(request) => |call| requests::start(1, request, call);
    MPI_Startall(count, request) => |call| requests::start(count, request, call);
    MPI_Cancel(request);
    MPI_Wait(request; status)
        => |call| requests::wait(Batch(1, request, status), Completes::All, call);
    MPI_Waitall(count, request; status)
        => |call| requests::wait(Batch(count, request, status), Completes::All, call);
    MPI_Waitany(count, request, index; status)
        => |call| requests::wait(Batch(count, request, status), Completes::One(index), call);
    MPI_Waitsome(count, request, completed, index; status) => |call| {
        requests::wait(Batch(count, request, status), Completes::Some(completed, index), call)
    };
    MPI_Test(request, flag; status)
        => |call| requests::test(Batch(1, request, status), Completes::AllIf(flag), call);
    MPI_Testall(count, request, flag; status)
        => |call| requests::test(Batch(count, request, status), Completes::AllIf(flag), call);
    MPI_Testany(count, request, index, flag; status)
        => |call| requests::test(Batch(count, request, status), Completes::One(index), call);
    MPI_Testsome(count, request, completed, index; status) => |call| {
        requests::test(Batch(count, request, status), Completes::Some(completed, index), call)
    };
    MPI_Buffer_attach | MPI_Buffer_detach(data, size);
}

collectives! {
    MPI_Barrier | MPI_Ibarrier() in comm => Barrier, Flow::Nothing;
    MPI_Bcast | MPI_Ibcast(data, count, datatype, root) in comm
        => Bcast, Flow::Broadcast(Equal(count, datatype), root);
    MPI_Reduce | MPI_Ireduce(input, output, count, datatype, op, root) in comm
        => Reduce, Flow::ReduceTo(Equal(count, datatype), root);
    MPI_Allreduce | MPI_Iallreduce(input, output, count, datatype, op) in comm
        => Allreduce, Flow::ReduceToAll(Equal(count, datatype));
    MPI_Scan | MPI_Iscan(input, output, count, datatype, op) in comm
        => Scan, Flow::ReduceToAll(Equal(count, datatype));
    MPI_Exscan | MPI_Iexscan(input, output, count, datatype, op) in comm
        => Exscan, Flow::ReduceToLater(Equal(count, datatype));
    MPI_Reduce_scatter | MPI_Ireduce_scatter(input, output, receive_counts, datatype, op) in comm
        => ReduceScatter, Flow::ReduceAndShare(Counted(receive_counts, datatype));
    MPI_Reduce_scatter_block | MPI_Ireduce_scatter_block(input, output, count, datatype, op) in comm
        => ReduceScatterBlock, Flow::ReduceAndShare(Equal(count, datatype));
    MPI_Gather | MPI_Igather(input, send_count, send_type, output, count, datatype, root) in comm
        => Gather, Flow::Collect(input, Equal(send_count, send_type), Equal(count, datatype), root);
    MPI_Gatherv | MPI_Igatherv(
        input, count, send_type, output, receive_counts, offsets, datatype, root
    ) in comm => Gatherv,
        Flow::Collect(input, Equal(count, send_type), Counted(receive_counts, datatype), root);
    MPI_Scatter | MPI_Iscatter(input, send_count, send_type, output, count, datatype, root) in comm
        => Scatter, Flow::Share(output, Equal(send_count, send_type), Equal(count, datatype), root);
    MPI_Scatterv | MPI_Iscatterv(
        input, send_counts, offsets, send_type, output, count, datatype, root
    ) in comm => Scatterv,
        Flow::Share(output, Counted(send_counts, send_type), Equal(count, datatype), root);
    MPI_Allgather | MPI_Iallgather(input, send_count, send_type, output, count, datatype) in comm
        => Allgather,
        Flow::CollectOnAll(input, Equal(send_count, send_type), Equal(count, datatype));
    MPI_Allgatherv | MPI_Iallgatherv(
        input, count, send_type, output, receive_counts, offsets, datatype
    ) in comm => Allgatherv,
        Flow::CollectOnAll(input, Equal(count, send_type), Counted(receive_counts, datatype));
    MPI_Alltoall | MPI_Ialltoall(input, send_count, send_type, output, count, datatype) in comm
        => Alltoall, Flow::Transpose(input, Equal(send_count, send_type), Equal(count, datatype));
    MPI_Alltoallv | MPI_Ialltoallv(
        input, send_counts, send_offsets, send_type, output, receive_counts, offsets, datatype
    ) in comm => Alltoallv,
        Flow::Transpose(input, Counted(send_counts, send_type), Counted(receive_counts, datatype));
    MPI_Alltoallw | MPI_Ialltoallw(
        input, send_counts, send_offsets, send_types, output, receive_counts, offsets, receive_types
    ) in comm => Alltoallw, Flow::Transpose(
        input, Typed(send_counts, send_types), Typed(receive_counts, receive_types)
    );
}

// Collectives among neighbours do not synchronise a communicator, and are only timed.
wrappers! { selected:
    MPI_Neighbor_allgather | MPI_Neighbor_alltoall(a, b, c, d, e, f, comm);
    MPI_Ineighbor_allgather | MPI_Ineighbor_alltoall(a, b, c, d, e, f, comm, request);
    MPI_Neighbor_allgatherv(a, b, c, d, e, f, g, comm);
    MPI_Ineighbor_allgatherv(a, b, c, d, e, f, g, comm, request);
    MPI_Neighbor_alltoallv | MPI_Neighbor_alltoallw(a, b, c, d, e, f, g, h, comm);
    MPI_Ineighbor_alltoallv | MPI_Ineighbor_alltoallw(a, b, c, d, e, f, g, h, comm, request);
}

// One-sided communication.
wrappers! { selected:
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
    MPI_Fetch_and_op(data, result, datatype, to, offset, op, window)
        => |call| transfers::remote(Accumulate, (1, datatype), to, call);
    MPI_Compare_and_swap(data, expected, result, datatype, to, offset, window)
        => |call| transfers::remote(Accumulate, (1, datatype), to, call);

    MPI_Win_create | MPI_Win_allocate | MPI_Win_allocate_shared(a, b, c, d, e, window);
    MPI_Win_create_dynamic(info, comm, window);
    MPI_Win_free | MPI_Win_complete | MPI_Win_wait | MPI_Win_sync | MPI_Win_unlock_all
        | MPI_Win_flush_all | MPI_Win_flush_local_all(window);
    MPI_Win_fence | MPI_Win_lock_all | MPI_Win_unlock | MPI_Win_flush
        | MPI_Win_flush_local(which, window);
    MPI_Win_test(window, flag);
    MPI_Win_start | MPI_Win_post(group, assertions, window);
    MPI_Win_lock(kind, rank, assertions, window);
}

// MPI-IO. Like communicators, files are tracked even while MESSAGE is not selected.
wrappers! { ready:
    MPI_File_open(comm, path, mode, info, file_place) => |call| files::open(comm, path, file_place, call);
    MPI_File_close(file_place) => |call| files::close(file_place, call);
}

wrappers! { selected:
    MPI_File_read | MPI_File_read_shared(file, data, count, datatype; status)
        => |call| files::done((Read, MpiIndependent), file, status, call);
    MPI_File_read_at(file, offset, data, count, datatype; status)
        => |call| files::done((Read, MpiIndependent), file, status, call);
    MPI_File_read_all | MPI_File_read_ordered(file, data, count, datatype; status)
        => |call| files::done((Read, MpiCollective), file, status, call);
    MPI_File_read_at_all(file, offset, data, count, datatype; status)
        => |call| files::done((Read, MpiCollective), file, status, call);
    MPI_File_write | MPI_File_write_shared(file, data, count, datatype; status)
        => |call| files::done((Write, MpiIndependent), file, status, call);
    MPI_File_write_at(file, offset, data, count, datatype; status)
        => |call| files::done((Write, MpiIndependent), file, status, call);
    MPI_File_write_all | MPI_File_write_ordered(file, data, count, datatype; status)
        => |call| files::done((Write, MpiCollective), file, status, call);
    MPI_File_write_at_all(file, offset, data, count, datatype; status)
        => |call| files::done((Write, MpiCollective), file, status, call);
    MPI_File_iread | MPI_File_iread_shared(file, data, count, datatype, request)
        => |call| files::requested((Read, MpiIndependent), file, (count, datatype), call);
    MPI_File_iread_at(file, offset, data, count, datatype, request)
        => |call| files::requested((Read, MpiIndependent), file, (count, datatype), call);
    MPI_File_iread_all(file, data, count, datatype, request)
        => |call| files::requested((Read, MpiCollective), file, (count, datatype), call);
    MPI_File_iread_at_all(file, offset, data, count, datatype, request)
        => |call| files::requested((Read, MpiCollective), file, (count, datatype), call);
    MPI_File_iwrite | MPI_File_iwrite_shared(file, data, count, datatype, request)
        => |call| files::requested((Write, MpiIndependent), file, (count, datatype), call);
    MPI_File_iwrite_at(file, offset, data, count, datatype, request)
        => |call| files::requested((Write, MpiIndependent), file, (count, datatype), call);
    MPI_File_iwrite_all(file, data, count, datatype, request)
        => |call| files::requested((Write, MpiCollective), file, (count, datatype), call);
    MPI_File_iwrite_at_all(file, offset, data, count, datatype, request)
        => |call| files::requested((Write, MpiCollective), file, (count, datatype), call);
    MPI_File_read_all_begin | MPI_File_read_ordered_begin(file, data, count, datatype)
        => |call| files::requested((Read, MpiCollective), file, (count, datatype), call);
    MPI_File_read_at_all_begin(file, offset, data, count, datatype)
        => |call| files::requested((Read, MpiCollective), file, (count, datatype), call);
    MPI_File_write_all_begin | MPI_File_write_ordered_begin(file, data, count, datatype)
        => |call| files::requested((Write, MpiCollective), file, (count, datatype), call);
    MPI_File_write_at_all_begin(file, offset, data, count, datatype)
        => |call| files::requested((Write, MpiCollective), file, (count, datatype), call);
    MPI_File_read_all_end | MPI_File_read_at_all_end | MPI_File_read_ordered_end
        | MPI_File_write_all_end | MPI_File_write_at_all_end
        | MPI_File_write_ordered_end(file, data, status);

    MPI_File_sync(file) => |call| files::sync(file, call);
    MPI_File_delete | MPI_File_set_size | MPI_File_preallocate(file, how);
    MPI_File_seek | MPI_File_seek_shared(file, offset, whence);
    MPI_File_set_view(file, offset, unit, layout, representation, info);
}
