//! Finds the MPI library's own functions, and asks what library it is.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::io::Write;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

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

/// An address in the library that calls have been bound to, or 0.
static BOUND: AtomicUsize = AtomicUsize::new(0);

pub fn set_library(address: usize) {
    BOUND.store(address, Relaxed);
}

pub fn address_of(symbol: &CStr) -> Option<usize> {
    // SAFETY: the name ends in a zero, and `RTLD_NOLOAD` runs no code.
    let open =
        |name: &CStr| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let bound = file_of(std::ptr::without_provenance(BOUND.load(Relaxed)));
    // SAFETY: `dladdr` gave the path of a loaded library.
    let bound = bound.map(|file| unsafe { CStr::from_ptr(file.dli_fname) });
    let private = bound.into_iter().chain(LIBRARIES).map(open).filter(|library| !library.is_null());
    [libc::RTLD_DEFAULT].into_iter().chain(private).find_map(|library| {
        // SAFETY: the library is open, and the name ends in a zero.
        let address = unsafe { libc::dlsym(library, symbol.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    })
}

/// A definition of `symbol` other than ours, even in a library that a plugin has loaded privately.
fn other_definition(symbol: &CStr) -> Option<usize> {
    extern "C" fn list(object: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and passes on the pointer to the list below.
        unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*object).dlpi_name).into()) };
        0
    }
    let mut paths = Vec::<CString>::new();
    // SAFETY: `list` uses the pointer only during this call.
    unsafe { libc::dl_iterate_phdr(Some(list), (&raw mut paths).cast()) };
    let own = file_of(other_definition as *const c_void)?.dli_fbase;
    paths.iter().find_map(|path| {
        // SAFETY: both names end in a zero, and `RTLD_NOLOAD` runs no code.
        let address = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            libc::dlsym(library, symbol.as_ptr())
        };
        (file_of(address)?.dli_fbase != own).then(|| address.expose_provenance())
    })
}

/// A function of the library, which is looked up at its first use.
pub struct Function {
    name: &'static CStr,
    address: AtomicUsize,
    /// The function of a serial stub, which has no profiling interface.
    stub: AtomicUsize,
}

impl Function {
    /// `name` ends in a zero.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("no zero") };
        Self { name, address: AtomicUsize::new(0), stub: AtomicUsize::new(0) }
    }

    pub fn name_and_address(&self) -> (&'static CStr, &AtomicUsize) {
        (self.name, &self.address)
    }

    #[inline(always)]
    pub fn if_found(&self) -> Option<usize> {
        Some(self.address.load(Relaxed)).filter(|&address| address != 0)
    }

    /// The function that a call of the program's would have reached. It is an `Err` if that is a stub's.
    #[inline]
    pub fn find_unless_stub(&self) -> Result<usize, usize> {
        self.if_found().map_or_else(|| self.find_either(), Ok)
    }

    #[cold]
    fn find_either(&self) -> Result<usize, usize> {
        if self.stub.load(Relaxed) == 0 {
            if let Some(address) = self.look_up(address_of) {
                return Ok(address);
            }
            let stub = other_definition(&self.name[1..]).unwrap_or_else(|| self.missing());
            self.stub.store(stub, Relaxed);
        }
        Err(self.stub.load(Relaxed))
    }

    /// The function for a call of our own, which only the library that the program calls may get.
    /// If that is a layer and lacks the function, the MPI below it would misread the handles.
    #[inline]
    pub fn find_in_called_library(&self) -> Option<usize> {
        self.if_found().or_else(|| self.look_up(|name| Library::called()?.defines(name)))
    }

    #[cold]
    fn look_up(&self, address_of: fn(&CStr) -> Option<usize>) -> Option<usize> {
        address_of(self.name).inspect(|&address| self.address.store(address, Relaxed))
    }

    /// Ends a program whose call cannot be passed on, as the loader does for a missing symbol.
    #[cold]
    fn missing(&self) -> ! {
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
        static FUNCTION: $crate::symbols::Function = $crate::symbols::Function::new(concat!("PMPI_", stringify!($name), "\0"));
        let call = |address| {
            #[allow(unsafe_code)]
            // SAFETY: these are the function's parameters in the standard. Each pointer is to
            // enough room, and each handle is one that MPI has accepted or just given.
            let function = unsafe {
                std::mem::transmute::<usize, extern "C" fn($($type),*) -> c_int>(address)
            };
            function($($argument),*)
        };
        (FUNCTION.find_in_called_library().map(call) == Some($crate::call::SUCCESS)).then_some(())
    }};
}

/// Calls a function that returns its result through its last parameter.
macro_rules! answer {
    ($name:ident($($argument:expr => $type:ty),*) -> $answer:ty) => {{
        let mut answer = <$answer>::default();
        ask!($name($($argument => $type,)* &raw mut answer => *mut $answer)).map(|()| answer)
    }};
}

pub(crate) use {answer, ask};

/// The shared library whose functions the program's MPI calls reach.
pub struct Library {
    handle: *mut c_void,
    /// Where it is loaded.
    base: *mut c_void,
    pub path: String,
}

/// Which loaded file an address is in.
fn file_of(address: *const c_void) -> Option<libc::Dl_info> {
    // SAFETY: zeros are a valid `Dl_info`, and the address is not read from.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &raw mut found) != 0).then_some(found)
    }
}

impl Library {
    pub fn called() -> Option<Self> {
        let function = address_of(c"PMPI_Comm_rank").or_else(|| address_of(c"PMPI_Init"))?;
        let file = file_of(std::ptr::with_exposed_provenance(function))?;
        // SAFETY: `dladdr` gave the path of a loaded library, and `RTLD_NOLOAD` runs no code.
        unsafe {
            // The executable cannot be opened by its path. Its null handle searches all libraries.
            let handle = libc::dlopen(file.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let path = CStr::from_ptr(file.dli_fname).to_string_lossy().into();
            Some(Self { handle, base: file.dli_fbase, path })
        }
    }

    /// The address of a function, if it is in this very library.
    fn defines(&self, symbol: &CStr) -> Option<usize> {
        // SAFETY: the library is open, and the name ends in a zero.
        let address = unsafe { libc::dlsym(self.handle, symbol.as_ptr()) };
        (file_of(address)?.dli_fbase == self.base).then(|| address.expose_provenance())
    }

    /// Whether it or a library that it was linked against has this symbol.
    pub fn links(&self, symbol: &CStr) -> bool {
        // SAFETY: the library is open, and the name ends in a zero.
        !unsafe { libc::dlsym(self.handle, symbol.as_ptr()) }.is_null()
    }
}

/// The major version of the standard ABI, if the library uses that.
pub fn standard_abi_version() -> Option<c_int> {
    let mut major = 0;
    answer!(Abi_get_version(&raw mut major => *mut c_int) -> c_int)?;
    (major > 0).then_some(major)
}

pub fn first_line(fill: impl FnOnce(*mut u8) -> Option<c_int>) -> String {
    // On the heap it would leave a hole, from which `malloc` serves the program more slowly than from the top.
    let mut text = [0; TEXT_LENGTH];
    fill(text.as_mut_ptr());
    let line = text.split(|byte| b"\0\n".contains(byte)).next().unwrap_or_default();
    String::from_utf8_lossy(line).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What the library calls itself.
pub fn version() -> String {
    first_line(|text| answer!(Get_library_version(text => *mut u8) -> c_int))
}
