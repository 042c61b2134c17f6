//! The driver's functions that are timed, and what each does to the order of work.

use tau::__private::adapter::Role;

/// Where a call names its stream.
#[derive(Clone, Copy)]
pub enum On {
    /// It uses the default stream.
    Default,
    /// In the argument at this offset.
    Argument(usize),
    /// In the `CUlaunchConfig` that its first argument points to.
    Config,
}

/// What a launch sends to the device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sends {
    Kernel,
    Graph,
    Fill,
    /// A copy that the caller waits for.
    BlockingCopy,
    /// A copy that the caller waits for only if the host's memory is not pinned.
    Copy,
}

/// An event, a context or a block of memory is always a call's first argument, unless said otherwise.
#[derive(Clone, Copy)]
pub enum Action {
    Launch(Sends, On),
    RecordEvent(On),
    /// The stream is the first argument, and the event the second.
    MakeStreamWait,
    WaitForStream,
    WaitForEvent,
    /// These two only ask whether the work has ended.
    QueryStream,
    QueryEvent,
    WaitForContext {
        is_named: bool,
    },
    /// The first argument points to the result, and the second holds flags.
    CreateStream,
    DestroyStream,
    DestroyEvent,
    BeginCapture,
    EndCapture,
    /// The first argument points to the result, and the next ones are the factors of the size.
    Allocate {
        is_pitched: bool,
    },
    Free {
        waits: bool,
    },
    /// It may destroy a context, with the records that are still in it.
    Reset,
    /// It is only timed.
    Other,
}

impl Action {
    /// The role of its timer, if it gets one.
    pub fn role(self) -> Option<Role> {
        Some(match self {
            Launch(BlockingCopy | Copy, _) => Role::Transfer,
            WaitForStream | WaitForEvent | WaitForContext { .. } | Free { waits: true } => {
                Role::Wait
            }
            QueryStream | QueryEvent => Role::Wait,
            DestroyEvent | BeginCapture | EndCapture => return None,
            _ => Role::Work,
        })
    }
}

use Action::*;
use On::{Argument, Config};
use Sends::*;

/// Each action, with the functions that take it. Each function may also have a variant that uses the
/// calling thread's default stream.
const CALLS: &[(Action, &str)] = &[
    (Launch(Kernel, Argument(40)), "cuLaunchKernel cuLaunchCooperativeKernel"),
    (Launch(Kernel, Config), "cuLaunchKernelEx"),
    (Launch(Graph, Argument(8)), "cuGraphLaunch"),
    (
        Launch(BlockingCopy, On::Default),
        "cuMemcpy cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 cuMemcpyHtoA_v2 cuMemcpyAtoH_v2",
    ),
    (
        Launch(Copy, On::Default),
        "cuMemcpyDtoD_v2 cuMemcpyDtoA_v2 cuMemcpyAtoD_v2 cuMemcpyAtoA_v2 cuMemcpyPeer cuMemcpy2D_v2 \
         cuMemcpy2DUnaligned_v2 cuMemcpy3D_v2 cuMemcpy3DPeer",
    ),
    (Launch(Copy, Argument(8)), "cuMemcpy2DAsync_v2 cuMemcpy3DAsync_v2 cuMemcpy3DPeerAsync"),
    (Launch(Copy, Argument(16)), "cuMemcpy3DWithAttributesAsync"),
    (
        Launch(Copy, Argument(24)),
        "cuMemcpyAsync cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyDtoDAsync_v2 \
         cuMemcpy3DBatchAsync_v2",
    ),
    (
        Launch(Copy, Argument(32)),
        "cuMemcpyAtoHAsync_v2 cuMemcpyHtoAAsync_v2 cuMemcpy3DBatchAsync cuMemcpyWithAttributesAsync",
    ),
    (Launch(Copy, Argument(40)), "cuMemcpyPeerAsync"),
    (Launch(Copy, Argument(56)), "cuMemcpyBatchAsync_v2"),
    (Launch(Copy, Argument(64)), "cuMemcpyBatchAsync"),
    (
        Launch(Fill, On::Default),
        "cuMemsetD8_v2 cuMemsetD16_v2 cuMemsetD32_v2 cuMemsetD2D8_v2 cuMemsetD2D16_v2 cuMemsetD2D32_v2",
    ),
    (Launch(Fill, Argument(24)), "cuMemsetD8Async cuMemsetD16Async cuMemsetD32Async"),
    (Launch(Fill, Argument(40)), "cuMemsetD2D8Async cuMemsetD2D16Async cuMemsetD2D32Async"),
    (RecordEvent(Argument(8)), "cuEventRecord cuEventRecordWithFlags"),
    (MakeStreamWait, "cuStreamWaitEvent"),
    (WaitForStream, "cuStreamSynchronize"),
    (WaitForEvent, "cuEventSynchronize"),
    (QueryStream, "cuStreamQuery"),
    (QueryEvent, "cuEventQuery"),
    (WaitForContext { is_named: false }, "cuCtxSynchronize"),
    (WaitForContext { is_named: true }, "cuCtxSynchronize_v2"),
    (CreateStream, "cuStreamCreate cuStreamCreateWithPriority"),
    (DestroyStream, "cuStreamDestroy_v2"),
    (DestroyEvent, "cuEventDestroy_v2"),
    (BeginCapture, "cuStreamBeginCapture cuStreamBeginCapture_v2 cuStreamBeginCaptureToGraph"),
    (EndCapture, "cuStreamEndCapture"),
    (
        Allocate { is_pitched: false },
        "cuMemAlloc_v2 cuMemAllocManaged cuMemAllocAsync cuMemAllocFromPoolAsync cuMemCreate",
    ),
    (Allocate { is_pitched: true }, "cuMemAllocPitch_v2"),
    (Free { waits: true }, "cuMemFree_v2"),
    (Free { waits: false }, "cuMemFreeAsync cuMemRelease"),
    (
        Reset,
        "cuCtxDestroy_v2 cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2 cuDevicePrimaryCtxRelease \
         cuDevicePrimaryCtxRelease_v2",
    ),
    (
        Other,
        "cuDevicePrimaryCtxRetain cuMemAllocHost_v2 cuMemHostAlloc cuMemFreeHost cuMemHostRegister_v2 \
         cuModuleLoadData cuModuleLoadDataEx cuGraphInstantiateWithFlags",
    ),
];

/// A function of the driver.
#[derive(Clone, Copy)]
pub struct Call {
    /// Its name, as programs spell it.
    pub name: &'static str,
    pub action: Action,
    /// Whether its default stream is the calling thread's own.
    pub is_per_thread: bool,
}

/// The call that CUPTI has this name for, if it is timed.
pub fn named(name: &str) -> Option<Call> {
    let shared = name.strip_suffix("_ptsz").or(name.strip_suffix("_ptds"));
    CALLS.iter().find_map(|&(action, names)| {
        let known = names.split_whitespace().find(|&known| known == shared.unwrap_or(name))?;
        Some(Call { name: known.trim_end_matches("_v2"), action, is_per_thread: shared.is_some() })
    })
}

#[test]
fn every_call_exists_and_has_its_arguments_where_they_are_read() {
    let conditions = CALLS.iter().flat_map(|&(action, names)| {
        names.split_whitespace().flat_map(move |name| {
            let at = |field: &str, offset| format!("offsetof({name}_params, {field}) == {offset}");
            let (result, size) = if name == "cuMemCreate" || name == "cuMemRelease" {
                ("handle", "size")
            } else {
                ("dptr", "bytesize")
            };
            let arguments = match action {
                Launch(Kernel, Argument(offset)) => vec![at("f", 0), at("hStream", offset)],
                Launch(_, Argument(offset)) => vec![at("hStream", offset)],
                Launch(_, Config) => vec![at("config", 0), at("f", 8)],
                RecordEvent(Argument(offset)) => vec![at("hEvent", 0), at("hStream", offset)],
                MakeStreamWait => vec![at("hStream", 0), at("hEvent", 8)],
                WaitForStream | QueryStream | DestroyStream | BeginCapture | EndCapture => {
                    vec![at("hStream", 0)]
                }
                WaitForEvent | QueryEvent | DestroyEvent => vec![at("hEvent", 0)],
                WaitForContext { is_named: true } => vec![at("ctx", 0)],
                CreateStream if name == "cuStreamCreate" => vec![at("phStream", 0), at("Flags", 8)],
                CreateStream => vec![at("phStream", 0), at("flags", 8)],
                Allocate { is_pitched: false } => vec![at(result, 0), at(size, 8)],
                Allocate { is_pitched: true } => {
                    vec![at("dptr", 0), at("pPitch", 8), at("Height", 24)]
                }
                Free { .. } => vec![at(result, 0)],
                _ => Vec::new(),
            };
            arguments.into_iter().chain([format!("CUPTI_DRIVER_TRACE_CBID_{name} < 2048")])
        })
    });
    super::layout::check_against_headers(conditions);
}
