//! MPI-IO.

use tau::__private::adapter::IoInterface::{MpiCollective, MpiIndependent};
use tau::__private::adapter::IoOperation::{Read, Write};

use crate::arguments::{FileHandle, FileHandles, Text};
use crate::files;
use crate::wrap::prelude::*;

pub static ROWS: &[Rows] = &[
    // Files are tracked even while MESSAGE is not selected.
    wrappers! { ready [exported ""]:
        MPI_File_open(comm, path, mode, info, file_place) => |call| files::open(comm, path, file_place, call);
        MPI_File_close(file_place) => |call| files::close(file_place, call);
    },
    wrappers! { selected [exported "", hidden "_c"]:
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
            => |call| files::requested((Read, MpiIndependent), (file, Some(request)), (count, datatype), call);
        MPI_File_iread_at(file, offset, data, count, datatype, request)
            => |call| files::requested((Read, MpiIndependent), (file, Some(request)), (count, datatype), call);
        MPI_File_iread_all(file, data, count, datatype, request)
            => |call| files::requested((Read, MpiCollective), (file, Some(request)), (count, datatype), call);
        MPI_File_iread_at_all(file, offset, data, count, datatype, request)
            => |call| files::requested((Read, MpiCollective), (file, Some(request)), (count, datatype), call);
        MPI_File_iwrite | MPI_File_iwrite_shared(file, data, count, datatype, request)
            => |call| files::requested((Write, MpiIndependent), (file, Some(request)), (count, datatype), call);
        MPI_File_iwrite_at(file, offset, data, count, datatype, request)
            => |call| files::requested((Write, MpiIndependent), (file, Some(request)), (count, datatype), call);
        MPI_File_iwrite_all(file, data, count, datatype, request)
            => |call| files::requested((Write, MpiCollective), (file, Some(request)), (count, datatype), call);
        MPI_File_iwrite_at_all(file, offset, data, count, datatype, request)
            => |call| files::requested((Write, MpiCollective), (file, Some(request)), (count, datatype), call);
        MPI_File_read_all_begin | MPI_File_read_ordered_begin(file, data, count, datatype)
            => |call| files::requested((Read, MpiCollective), (file, None), (count, datatype), call);
        MPI_File_read_at_all_begin(file, offset, data, count, datatype)
            => |call| files::requested((Read, MpiCollective), (file, None), (count, datatype), call);
        MPI_File_write_all_begin | MPI_File_write_ordered_begin(file, data, count, datatype)
            => |call| files::requested((Write, MpiCollective), (file, None), (count, datatype), call);
        MPI_File_write_at_all_begin(file, offset, data, count, datatype)
            => |call| files::requested((Write, MpiCollective), (file, None), (count, datatype), call);
    },
    wrappers! { selected [exported ""]:
        MPI_File_read_all_end | MPI_File_read_at_all_end | MPI_File_read_ordered_end
            | MPI_File_write_all_end | MPI_File_write_at_all_end
            | MPI_File_write_ordered_end(file, data, status) => |call| files::together(file, call);
        MPI_File_set_size | MPI_File_preallocate(file, size) => |call| files::together(file, call);
        MPI_File_seek_shared(file, offset, whence) => |call| files::together(file, call);
        MPI_File_set_view(file, offset, unit, layout, representation, info)
            => |call| files::together(file, call);
        MPI_File_sync(file) => |call| files::sync(file, call);
        MPI_File_delete(name, info);
        MPI_File_seek(file, offset, whence);
    },
];
