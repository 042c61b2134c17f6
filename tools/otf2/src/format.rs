//! The numbers that OTF2 gives to its records and constants, and the names under which we keep
//! what it has no record for.

/// "Undefined" in a 32-bit field.
pub const UNDEFINED: u32 = u32::MAX;

/// The framing of every file but the anchor. A chunk is a header, whole records, and zeros.
pub mod chunk {
    /// Opens every chunk and the anchor; the second byte says "little-endian".
    pub const MARK: [u8; 2] = [0x03, 0x42];
    /// The mark, then the numbers of the chunk's first and last events.
    pub const HEADER_LEN: usize = 18;
    pub const PADDING: u8 = 0;
    pub const END_OF_FILE: [u8; 2] = [0x02, 0x01];
    pub const SMALLEST: usize = 256 << 10;
    pub const LARGEST: usize = 16 << 20;
    /// A length byte that says that eight bytes of length follow.
    pub const LONG_RECORD: u8 = 0xFF;
}

/// The records of an event file.
pub mod event {
    pub const TIME: u8 = 5;
    pub const ATTRIBUTES: u8 = 6;
    pub const FLUSH: u8 = 10;
    pub const MEASUREMENT: u8 = 11;
    pub const ENTER: u8 = 12;
    pub const LEAVE: u8 = 13;
    pub const SEND: u8 = 14;
    pub const ISEND: u8 = 15;
    pub const ISEND_COMPLETE: u8 = 16;
    pub const IRECV_REQUEST: u8 = 17;
    pub const RECV: u8 = 18;
    pub const IRECV: u8 = 19;
    pub const REQUEST_TEST: u8 = 20;
    pub const REQUEST_CANCELLED: u8 = 21;
    pub const COLLECTIVE_BEGIN: u8 = 22;
    pub const COLLECTIVE_END: u8 = 23;
    pub const METRIC: u8 = 31;
    pub const PARAMETER_UNSIGNED: u8 = 34;
    pub const THREAD_CREATE: u8 = 62;
    pub const THREAD_BEGIN: u8 = 63;
    pub const THREAD_WAIT: u8 = 64;
    pub const THREAD_END: u8 = 65;
    pub const ICOLLECTIVE_REQUEST: u8 = 85;
    pub const ICOLLECTIVE_COMPLETE: u8 = 86;

    pub const MEASUREMENT_ON: u8 = 1;
    pub const MEASUREMENT_OFF: u8 = 2;

    /// Whether the record is one packed number with no length before it.
    pub fn is_bare(id: u8) -> bool {
        let of_openmp = matches!(id, 24 | 28..=30);
        let of_requests =
            matches!(id, ISEND_COMPLETE | IRECV_REQUEST | REQUEST_TEST | REQUEST_CANCELLED);
        matches!(id, ENTER | LEAVE) || of_requests || of_openmp
    }

    /// What a record is about, for telling users what was skipped.
    pub fn family(id: u8) -> &'static str {
        match id {
            REQUEST_TEST => "request tests",
            32..=34 => "parameters",
            35..=52 => "one-sided communication",
            24..=30 | 53..=61 => "thread teams, tasks and locks",
            66..=68 => "samples",
            69..=82 => "file I/O",
            83 | 84 => "program begin and end",
            87 | 88 => "communicator lifetimes",
            _ => "unknown kinds",
        }
    }
}

/// The records of the global definitions.
pub mod global {
    pub const CLOCK: u8 = 5;
    pub const PARADIGM: u8 = 6;
    pub const STRING: u8 = 10;
    pub const ATTRIBUTE: u8 = 11;
    pub const TREE_NODE: u8 = 12;
    pub const LOCATION_GROUP: u8 = 13;
    pub const LOCATION: u8 = 14;
    pub const REGION: u8 = 15;
    pub const GROUP: u8 = 18;
    pub const METRIC_MEMBER: u8 = 19;
    pub const METRIC_CLASS: u8 = 20;
    pub const METRIC_INSTANCE: u8 = 21;
    pub const COMM: u8 = 22;
    pub const PARAMETER: u8 = 23;
    pub const TREE_NODE_DOMAIN: u8 = 27;
    pub const LOCATION_GROUP_PROPERTY: u8 = 28;
    pub const LOCATION_PROPERTY: u8 = 29;
}

/// The records of a location's own definitions, and the kinds of id that they map.
pub mod local {
    pub const MAPPING: u8 = 5;
    pub const CLOCK_OFFSET: u8 = 6;

    pub const REGIONS: u8 = 3;
    pub const METRICS: u8 = 5;
    pub const COMMS: u8 = 6;
}

/// The types of values.
pub mod value {
    pub const UINT64: u8 = 4;
    pub const INT64: u8 = 8;
    pub const DOUBLE: u8 = 10;
    pub const STRING: u8 = 11;
}

/// The programming models that a region or group belongs to.
pub mod paradigm {
    pub const USER: u8 = 1;
    pub const OPENMP: u8 = 3;
    pub const MPI: u8 = 4;
    pub const CUDA: u8 = 5;
    pub const PTHREAD: u8 = 7;
    pub const OPENACC: u8 = 18;
    pub const OPENCL: u8 = 19;
    pub const NONE: u8 = 22;
    pub const HIP: u8 = 23;
    pub const OPENMP_TARGET: u8 = 25;
}

/// What a region is.
pub mod role {
    pub const FUNCTION: u8 = 1;
    pub const BARRIER: u8 = 15;
    pub const IMPLICIT_BARRIER: u8 = 16;
    pub const TASK: u8 = 20;
    pub const TASK_WAIT: u8 = 22;
    pub const ONE_TO_ALL: u8 = 23;
    pub const ALL_TO_ONE: u8 = 24;
    pub const ALL_TO_ALL: u8 = 25;
    pub const OTHER_COLLECTIVE: u8 = 26;
    pub const FILE_IO: u8 = 27;
    pub const POINT_TO_POINT: u8 = 28;
    pub const RMA: u8 = 29;
    pub const DATA_TRANSFER: u8 = 30;
    pub const ARTIFICIAL: u8 = 31;
    pub const THREAD_WAIT: u8 = 33;
    pub const FILE_IO_METADATA: u8 = 38;

    pub const PHASE_FLAG: u32 = 2;
}

/// What a group holds.
pub mod group {
    pub const REGIONS: u8 = 2;
    /// The main location of each rank.
    pub const COMM_LOCATIONS: u8 = 4;
    /// Indices into the `COMM_LOCATIONS` group of the same paradigm.
    pub const COMM_GROUP: u8 = 5;
    pub const COMM_SELF: u8 = 6;

    /// Events name ranks by their index in `COMM_LOCATIONS`, not in this group.
    pub const GLOBAL_MEMBERS_FLAG: u32 = 1;
}

/// The kinds of location and of location group.
pub mod location {
    pub const THREAD: u8 = 1;
    pub const ACCELERATOR_STREAM: u8 = 2;
    pub const PROCESS_GROUP: u8 = 1;
    pub const ACCELERATOR_GROUP: u8 = 2;
}

/// How a metric's values are to be read.
pub mod metric {
    pub const FROM_PAPI: u8 = 1;
    pub const FROM_USER: u8 = 3;
    pub const ACCUMULATED: u8 = 0;
    pub const ABSOLUTE: u8 = 17;
    pub const BINARY: u8 = 0;
    pub const DECIMAL: u8 = 1;
    pub const WITH_FRAMES: u8 = 1;
    pub const ASYNCHRONOUS: u8 = 2;
    pub const RECORDED_BY_CPU: u8 = 2;
}

/// What only our own archives hold. Ids are positions in these lists.
pub mod ours {
    /// The start of the anchor's creator.
    pub const CREATOR: &str = "TAU for Rust";

    /// Parameters stand for the events that OTF2 has no record for.
    pub const PARAMETERS: [&str; 7] = [
        "flow out",
        "flow in",
        "poll pending",
        "poll ready",
        "poll cancelled",
        "waited",
        "polling",
    ];
    pub const FLOW_OUT: u32 = 0;
    pub const FLOW_IN: u32 = 1;
    pub const POLL_PENDING: u32 = 2;
    pub const POLL_READY: u32 = 3;
    pub const POLL_CANCELLED: u32 = 4;
    /// Its value is the length of the wait in nanoseconds.
    pub const WAITED: u32 = 5;
    pub const POLLING: u32 = 6;

    /// Attributes tell a resumed frame from an entered one, and a suspended from a finished one.
    /// They also hold the details of a wait.
    pub const ATTRIBUTES: [(&str, &str); 6] = [
        ("inclusive so far", "The call is resumed, and has had this many ns"),
        ("exclusive so far", "The call is resumed, and has had this many ns of its own"),
        ("suspended", "The call is left unfinished"),
        ("wait kind", "0 task, 1 lock, 2 condition, 3 channel, 4 barrier, 5 device"),
        ("waited on", "The metric class that is named after the lock, channel or queue"),
        ("released by", "The flow out that ended the wait"),
    ];
    pub const INCLUSIVE: u32 = 0;
    pub const EXCLUSIVE: u32 = 1;
    pub const SUSPENDED: u32 = 2;
    pub const WAIT_KIND: u32 = 3;
    pub const WAITED_ON: u32 = 4;
    pub const RELEASED_BY: u32 = 5;

    /// The start of a string that no record refers to. It goes on with the exact paradigm and role
    /// of each region, as ` 5:3`, because OTF2 has no paradigm for locks and no role for probes.
    pub const MEANINGS: &str = "TAU for Rust paradigms and roles:";

    /// Properties keep the numbers of processes and threads, which OTF2 wants without gaps.
    pub const NODE: &str = "TAU::node";
    pub const CONTEXT: &str = "TAU::context";
    pub const THREAD: &str = "TAU::thread";
}
