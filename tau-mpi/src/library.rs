//! Finds the MPI library's own functions, and asks it questions that need no communication.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::io::Write;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::SUCCESS;
use crate::abi::abi;
use crate::arguments::{Handle, Statuses};

/// Where to look when a plugin or an interpreter has loaded MPI privately.
const LIBRARIES: [&CStr; 7] = [
    c"libmpi.so.40",
    c"libmpi.so.12",
    c"libmpich.so.12",
    c"libmpi_abi.so.1",
    c"libmpi_abi.so.0",
    c"libmpi_cray.so.12",
    c"libmpi.so",
];

/// More than any implementation's longest version text or name.
const TEXT_LENGTH: usize = 16384;

pub fn address_of(symbol: &CStr) -> Option<usize> {
    // SAFETY: the name ends in a zero, and `RTLD_NOLOAD` runs no code.
    let open =
        |name: &CStr| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let private = LIBRARIES.into_iter().map(open).filter(|library| !library.is_null());
    [libc::RTLD_DEFAULT].into_iter().chain(private).find_map(|library| {
        // SAFETY: the library is open, and the name ends in a zero.
        let address = unsafe { libc::dlsym(library, symbol.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    })
}

/// A function of the library, which is looked up at its first use.
pub struct Function {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Function {
    /// `name` ends in a zero.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("no zero") };
        Self { name, address: AtomicUsize::new(0) }
    }

    #[inline(always)]
    pub fn if_found(&self) -> Option<usize> {
        Some(self.address.load(Relaxed)).filter(|&address| address != 0)
    }

    #[inline]
    pub fn find(&self) -> Option<usize> {
        self.if_found().or_else(|| self.look_up())
    }

    #[cold]
    fn look_up(&self) -> Option<usize> {
        address_of(self.name).inspect(|&address| self.address.store(address, Relaxed))
    }

    /// Ends a program whose call cannot be passed on, as the loader does for a missing symbol.
    #[cold]
    pub fn missing(&self) -> ! {
        let _ = writeln!(
            std::io::stderr(),
            "tau: cannot find {}: the program must load MPI as a shared library \
             (if the linker dropped it, link with -Wl,--no-as-needed)",
            self.name.to_string_lossy()
        );
        std::process::exit(127)
    }
}

/// Calls `PMPI_name`, and gives `Some(())` if it is there and succeeds.
macro_rules! ask {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        static FUNCTION: Function = Function::new(concat!("PMPI_", stringify!($name), "\0"));
        let call = |address| {
            // SAFETY: these are the function's parameters in the standard. Each pointer is to
            // enough room, and each handle is one that MPI has accepted or just given.
            let function = unsafe {
                std::mem::transmute::<usize, extern "C" fn($($type),*) -> c_int>(address)
            };
            function($($argument),*)
        };
        (FUNCTION.find().map(call) == Some(SUCCESS)).then_some(())
    }};
}

/// Calls a function whose last parameter is the place for its answer.
macro_rules! answer {
    ($name:ident($($argument:expr => $type:ty),*) -> $answer:ty) => {{
        let mut answer = <$answer>::default();
        ask!($name($($argument => $type,)* &raw mut answer => *mut $answer)).map(|()| answer)
    }};
}

pub fn has_standard_abi() -> bool {
    let mut major = 0;
    answer!(Abi_get_version(&raw mut major => *mut c_int) -> c_int).is_some() && major >= 1
}

fn first_line(fill: impl FnOnce(*mut u8) -> Option<c_int>) -> String {
    let mut text = vec![0; TEXT_LENGTH];
    fill(text.as_mut_ptr());
    let line = text.split(|byte| b"\0\n".contains(byte)).next().unwrap_or_default();
    String::from_utf8_lossy(line).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What the library calls itself.
pub fn version() -> String {
    first_line(|text| answer!(Get_library_version(text => *mut u8) -> c_int))
}

/// Whether MPI has been initialised and not yet finalised.
pub fn is_running() -> bool {
    answer!(Initialized() -> c_int).is_some_and(|flag| flag != 0)
        && answer!(Finalized() -> c_int) == Some(0)
}

pub fn name_of(comm: Handle) -> String {
    first_line(|text| answer!(Comm_get_name(comm => Handle, text => *mut u8) -> c_int))
}

pub fn rank_and_size(comm: Handle) -> Option<(u32, u32)> {
    let rank = answer!(Comm_rank(comm => Handle) -> c_int)?;
    Some((rank as u32, answer!(Comm_size(comm => Handle) -> c_int)? as u32))
}

pub fn is_inter(comm: Handle) -> bool {
    answer!(Comm_test_inter(comm => Handle) -> c_int).is_some_and(|flag| flag != 0)
}

/// The world rank of each rank of a communicator's own group; negative for another job's process.
pub fn local_ranks(comm: Handle) -> Option<Vec<c_int>> {
    into_world_ranks(answer!(Comm_group(comm => Handle) -> Handle)?)
}

/// The same for the other group, if it is an intercommunicator.
pub fn remote_ranks(comm: Handle) -> Option<Vec<c_int>> {
    is_inter(comm).then_some(())?;
    into_world_ranks(answer!(Comm_remote_group(comm => Handle) -> Handle)?)
}

fn into_world_ranks(mut group: Handle) -> Option<Vec<c_int>> {
    let mut world = answer!(Comm_group(Handle(abi().comm_world) => Handle) -> Handle)?;
    let size = answer!(Group_size(group => Handle) -> c_int)?;
    let ranks: Vec<c_int> = (0..size).collect();
    let mut translated = ranks.clone();
    let done = ask!(Group_translate_ranks(
        group => Handle,
        size => c_int,
        ranks.as_ptr() => *const c_int,
        world => Handle,
        translated.as_mut_ptr() => *mut c_int
    ));
    for group in [&raw mut group, &raw mut world] {
        ask!(Group_free(group => *mut Handle));
    }
    done.map(|()| translated)
}

/// The size of `count` items. With none, the datatype is not looked at.
#[inline]
pub fn bytes(count: impl Into<i64>, datatype: Handle) -> u64 {
    let size = || answer!(Type_size_x(datatype => Handle) -> i64).unwrap_or(0);
    match count.into() {
        count @ 1.. => count.saturating_mul(size()).max(0) as u64,
        _ => 0,
    }
}

/// The size of what a status reports.
#[inline]
pub fn bytes_in(status: Statuses) -> u64 {
    let byte = Handle(abi().byte);
    let large = || answer!(Get_elements_x(status => Statuses, byte => Handle) -> i64);
    let small = answer!(Get_count(status => Statuses, byte => Handle) -> c_int);
    small.filter(|&count| count >= 0).map(i64::from).or_else(large).unwrap_or(0).max(0) as u64
}

pub fn was_cancelled(status: Statuses) -> bool {
    answer!(Test_cancelled(status => Statuses) -> c_int).is_some_and(|flag| flag != 0)
}
