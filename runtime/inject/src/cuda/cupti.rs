//! The user's CUPTI library, behind safe calls.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use super::layout::{self, DRIVER_CALLS};
use crate::names;

pub type Callback = extern "C" fn(*mut c_void, domain: u32, id: u32, data: *const c_void);
pub type Request = extern "C" fn(buffer: &mut *mut u8, size: &mut usize, max_records: &mut usize);
pub type Complete = extern "C" fn(*mut c_void, u32, buffer: *mut u8, size: usize, filled: usize);

/// The kinds of records that are asked for.
const KINDS: [u32; 4] =
    [layout::KIND_KERNEL, layout::KIND_COPY, layout::KIND_FILL, layout::KIND_PEER_COPY];

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Subscriber(usize);

/// Why a CUPTI cannot be used.
pub enum Failure {
    Lacks(&'static CStr),
    Version(u32),
    /// Another tool has subscribed.
    Busy,
    /// A function's name and result, and whether CUPTI had been in use by then.
    Refused(&'static CStr, u32, bool),
}

impl Failure {
    pub fn may_try_another(&self) -> bool {
        !matches!(self, Self::Busy | Self::Refused(_, _, true))
    }

    pub fn advice(&self, library: &Path) -> String {
        const OTHER: &str = "Set TAU_CUPTI to the libcupti.so of CUDA 12 or 13";
        let library = library.display();
        match self {
            Self::Lacks(name) => format!("{library} has no {}. {OTHER}", name.to_string_lossy()),
            Self::Version(version) => format!(
                "{library} is CUPTI version {version}, whose record layout is unknown. {OTHER}"
            ),
            Self::Busy => "another profiler is using CUPTI. Run the program without it".to_owned(),
            Self::Refused(name, code, _) => format!(
                "{} of {library} failed with error {code}. Check that nvidia-smi shows a device, and \
                 set TAU_CUPTI to a libcupti.so that is not newer than the driver",
                name.to_string_lossy()
            ),
        }
    }
}

/// One of CUPTI's functions, with its name.
#[derive(Clone, Copy)]
struct Function<F>(&'static CStr, F);

macro_rules! functions {
    ($($field:ident = $name:literal ($($argument:ty),*);)*) => {
        #[derive(Clone, Copy)]
        pub struct Cupti {
            $($field: Function<unsafe extern "C" fn($($argument),*) -> u32>,)*
        }

        impl Cupti {
            /// Returns `None` if the library cannot be loaded. It is never unloaded.
            pub fn open(path: &Path) -> Option<Result<Self, Failure>> {
                let path = CString::new(path.as_os_str().as_bytes()).ok()?;
                // SAFETY: the name is a C string.
                let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
                let find = || Ok(Self {$($field: {
                    type Type = unsafe extern "C" fn($($argument),*) -> u32;
                    // SAFETY: the library is open, and CUPTI's header gives the function this type.
                    let found = unsafe {
                        std::mem::transmute::<*mut c_void, Option<Type>>(libc::dlsym(library, $name.as_ptr()))
                    };
                    Function($name, found.ok_or(Failure::Lacks($name))?)
                },)*});
                (!library.is_null()).then(find)
            }
        }
    };
}

functions! {
    version = c"cuptiGetVersion" (*mut u32);
    subscribe = c"cuptiSubscribe" (*mut Subscriber, Callback, *mut c_void);
    unsubscribe = c"cuptiUnsubscribe" (Subscriber);
    callback_name = c"cuptiGetCallbackName" (u32, u32, *mut *const c_char);
    enable_callback = c"cuptiEnableCallback" (u32, Subscriber, u32, u32);
    set_clock = c"cuptiActivityRegisterTimestampCallback" (extern "C" fn() -> u64);
    set_buffers = c"cuptiActivityRegisterCallbacks" (Request, Complete);
    enable = c"cuptiActivityEnable" (u32);
    disable = c"cuptiActivityDisable" (u32);
    next_record = c"cuptiActivityGetNextRecord" (*mut u8, usize, *mut *const c_void);
    dropped = c"cuptiActivityGetNumDroppedRecords" (*mut c_void, u32, *mut usize);
    device = c"cuptiGetDeviceId" (usize, *mut u32);
    flush = c"cuptiActivityFlushAll" (u32);
}

/// Calls a function whose arguments are numbers, our own functions, and places for its results.
macro_rules! call {
    ($function:expr, $is_in_use:literal $(, $argument:expr)*) => {
        // SAFETY: each pointer is to a local of the right type, or is null where that is allowed.
        match unsafe { ($function.1)($($argument),*) } {
            0 => Ok(()),
            layout::HAS_SUBSCRIBER | layout::HARDWARE_BUSY => Err(Failure::Busy),
            code => Err(Failure::Refused($function.0, code, $is_in_use)),
        }
    };
}

static IN_USE: tau_system::Once<Cupti> = tau_system::Once::new();

impl Cupti {
    /// Makes this the library that [`in_use`](Self::in_use) returns.
    pub fn keep(self) -> &'static Self {
        IN_USE.get_or_init(|| self)
    }

    pub fn in_use() -> Option<&'static Self> {
        IN_USE.get()
    }

    /// Fails unless it belongs to CUDA 12 or 13, which number their versions differently.
    pub fn check_version(&self) -> Result<(), Failure> {
        let mut version = 0;
        call!(self.version, false, &mut version)?;
        matches!(version, 18..=28 | 130_000..140_000).then_some(()).ok_or(Failure::Version(version))
    }

    pub fn subscribe(&self, callback: Callback) -> Result<Subscriber, Failure> {
        let mut subscriber = Subscriber(0);
        call!(self.subscribe, false, &mut subscriber, callback, ptr::null_mut())
            .map(|()| subscriber)
    }

    /// The name of the driver's function that has this id.
    pub fn name_of_call(&self, id: u32) -> Option<String> {
        let mut name = ptr::null();
        call!(self.callback_name, true, DRIVER_CALLS, id, &mut name).ok()?;
        // SAFETY: CUPTI has given a C string of its own.
        Some(unsafe { names::text(name) }.into_owned())
    }

    pub fn watch_call(&self, subscriber: Subscriber, id: u32) -> Result<(), Failure> {
        call!(self.enable_callback, true, 1, subscriber, DRIVER_CALLS, id)
    }

    pub fn start_records(
        &self,
        clock: extern "C" fn() -> u64,
        request: Request,
        complete: Complete,
    ) -> Result<(), Failure> {
        call!(self.set_clock, true, clock)?;
        call!(self.set_buffers, true, request, complete)?;
        KINDS.into_iter().try_for_each(|kind| call!(self.enable, true, kind))
    }

    /// Undoes a start that has failed half way.
    pub fn stop(&self, subscriber: Subscriber) {
        KINDS.into_iter().for_each(|kind| _ = call!(self.disable, true, kind));
        _ = call!(self.unsubscribe, true, subscriber);
    }

    /// The records in the filled part of a buffer.
    ///
    /// # Safety
    /// The buffer is one that CUPTI has filled, or a copy of one, and has at least `filled` bytes.
    pub unsafe fn records(
        &self,
        buffer: *mut u8,
        filled: usize,
    ) -> impl Iterator<Item = *const c_void> {
        let mut record = ptr::null();
        std::iter::from_fn(move || {
            // SAFETY: `record` is null or the previous record of this buffer.
            let has_next =
                filled > 0 && unsafe { (self.next_record.1)(buffer, filled, &mut record) } == 0;
            has_next.then_some(record)
        })
    }

    /// The number of a context's device.
    pub fn device_of(&self, context: usize) -> Option<u32> {
        let mut device = 0;
        call!(self.device, true, context, &mut device).ok().map(|()| device)
    }

    /// How many records it has dropped since the last call.
    pub fn dropped(&self) -> u64 {
        let mut count = 0;
        call!(self.dropped, true, ptr::null_mut(), 0, &mut count).map_or(0, |()| count as u64)
    }

    /// Has it give back the buffers whose work has all ended, or with `is_final` all buffers.
    pub fn flush(&self, is_final: bool) {
        _ = call!(self.flush, true, if is_final { layout::FLUSH_FORCED } else { 0 });
    }
}
