//! Collectives, of whole communicators and among neighbours.

use tau::__private::adapter::Operation;

use crate::collectives::Blocks::{Counted, Equal, Typed};
use crate::collectives::{self, Flow};
use crate::neighbours;
use crate::wrap::prelude::*;

pub static ROWS: &[Rows] = &[
    collectives! { collectives:
        MPI_Barrier | MPI_Ibarrier() in comm => (Operation::Barrier, Flow::Nothing);
        MPI_Bcast | MPI_Ibcast(data, count, datatype, root) in comm
            => (Operation::Bcast, Flow::Broadcast(Equal(count, datatype), root));
        MPI_Reduce | MPI_Ireduce(input, output, count, datatype, op, root) in comm
            => (Operation::Reduce, Flow::ReduceTo(Equal(count, datatype), root));
        MPI_Allreduce | MPI_Iallreduce(input, output, count, datatype, op) in comm
            => (Operation::Allreduce, Flow::ReduceToAll(Equal(count, datatype)));
        MPI_Scan | MPI_Iscan(input, output, count, datatype, op) in comm
            => (Operation::Scan, Flow::ReduceToAll(Equal(count, datatype)));
        MPI_Exscan | MPI_Iexscan(input, output, count, datatype, op) in comm
            => (Operation::Exscan, Flow::ReduceToLater(Equal(count, datatype)));
        MPI_Reduce_scatter | MPI_Ireduce_scatter(input, output, receive_counts, datatype, op) in comm
            => (Operation::ReduceScatter, Flow::ReduceAndShare(Counted(receive_counts, datatype)));
        MPI_Reduce_scatter_block | MPI_Ireduce_scatter_block(input, output, count, datatype, op) in comm
            => (Operation::ReduceScatterBlock, Flow::ReduceAndShare(Equal(count, datatype)));
        MPI_Gather | MPI_Igather(input, send_count, send_type, output, count, datatype, root) in comm
            => (Operation::Gather, Flow::Collect(input, Equal(send_count, send_type), Equal(count, datatype), root));
        MPI_Gatherv | MPI_Igatherv(
            input, count, send_type, output, receive_counts, offsets, datatype, root
        ) in comm => (Operation::Gatherv,
            Flow::Collect(input, Equal(count, send_type), Counted(receive_counts, datatype), root));
        MPI_Scatter | MPI_Iscatter(input, send_count, send_type, output, count, datatype, root) in comm
            => (Operation::Scatter, Flow::Share(output, Equal(send_count, send_type), Equal(count, datatype), root));
        MPI_Scatterv | MPI_Iscatterv(
            input, send_counts, offsets, send_type, output, count, datatype, root
        ) in comm => (Operation::Scatterv,
            Flow::Share(output, Counted(send_counts, send_type), Equal(count, datatype), root));
        MPI_Allgather | MPI_Iallgather(input, send_count, send_type, output, count, datatype) in comm
            => (Operation::Allgather,
            Flow::CollectOnAll(input, Equal(send_count, send_type), Equal(count, datatype)));
        MPI_Allgatherv | MPI_Iallgatherv(
            input, count, send_type, output, receive_counts, offsets, datatype
        ) in comm => (Operation::Allgatherv,
            Flow::CollectOnAll(input, Equal(count, send_type), Counted(receive_counts, datatype)));
        MPI_Alltoall | MPI_Ialltoall(input, send_count, send_type, output, count, datatype) in comm
            => (Operation::Alltoall, Flow::Transpose(input, Equal(send_count, send_type), Equal(count, datatype)));
        MPI_Alltoallv | MPI_Ialltoallv(
            input, send_counts, send_offsets, send_type, output, receive_counts, offsets, datatype
        ) in comm => (Operation::Alltoallv,
            Flow::Transpose(input, Counted(send_counts, send_type), Counted(receive_counts, datatype)));
        MPI_Alltoallw | MPI_Ialltoallw(
            input, send_counts, send_offsets, send_types, output, receive_counts, offsets, receive_types
        ) in comm => (Operation::Alltoallw, Flow::Transpose(
            input, Typed(send_counts, send_types), Typed(receive_counts, receive_types)
        ));
    },
    collectives! { neighbours:
        MPI_Neighbor_allgather | MPI_Ineighbor_allgather(input, send_count, send_type, output, count, datatype)
            in comm => (Equal(send_count, send_type), Equal(count, datatype));
        MPI_Neighbor_alltoall | MPI_Ineighbor_alltoall(input, send_count, send_type, output, count, datatype)
            in comm => (Equal(send_count, send_type), Equal(count, datatype));
        MPI_Neighbor_allgatherv | MPI_Ineighbor_allgatherv(
            input, count, send_type, output, receive_counts, offsets, datatype
        ) in comm => (Equal(count, send_type), Counted(receive_counts, datatype));
        MPI_Neighbor_alltoallv | MPI_Ineighbor_alltoallv(
            input, send_counts, send_offsets, send_type, output, receive_counts, offsets, datatype
        ) in comm => (Counted(send_counts, send_type), Counted(receive_counts, datatype));
        MPI_Neighbor_alltoallw | MPI_Ineighbor_alltoallw(
            input, send_counts, send_offsets, send_types, output, receive_counts, offsets, receive_types
        ) in comm => (Typed(send_counts, send_types), Typed(receive_counts, receive_types));
    },
];
