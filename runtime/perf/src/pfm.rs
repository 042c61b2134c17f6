//! The native names of a CPU's events, from libpfm4 where it is installed.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use tau_system::Once;

use super::{Attr, flag};

/// `PFM_PLM0 | PFM_PLM3`, `PFM_OS_PERF_EVENT` and `PFM_ERR_NOTFOUND`.
const KERNEL_AND_USER: c_int = 0x9;
const FOR_PERF: c_int = 1;
const NOT_FOUND: c_int = -4;
/// `PFM_PMU_TYPE_CORE` and `PFM_ATTR_UMASK`.
const CORE: c_int = 1;
const UNIT_MASK: c_int = 1;
/// More than the number of models of PMU that the library knows.
const MODELS: c_int = 4096;

/// The loaded library, which is never unloaded.
pub struct Library {
    encode: unsafe extern "C" fn(*const c_char, c_int, c_int, *mut Encoding) -> c_int,
    error: unsafe extern "C" fn(c_int) -> *const c_char,
    pmu: unsafe extern "C" fn(c_int, *mut PmuInfo) -> c_int,
    next: unsafe extern "C" fn(c_int) -> c_int,
    event: unsafe extern "C" fn(c_int, c_int, *mut EventInfo) -> c_int,
    attribute: unsafe extern "C" fn(c_int, c_int, c_int, *mut AttributeInfo) -> c_int,
}

/// A model of PMU that this machine's cores have.
pub(super) struct Model {
    /// Such as `skl`.
    pub name: String,
    pub description: String,
    first_event: c_int,
}

/// `pfm_perf_encode_arg_t`. In this and the next three, a size of 0 means the first version.
#[repr(C)]
struct Encoding {
    attr: *mut Attr,
    full_name: *mut *mut c_char,
    size: usize,
    outputs: [c_int; 4],
}

/// `pfm_pmu_info_t`.
#[repr(C)]
struct PmuInfo {
    names: [*const c_char; 2],
    size: usize,
    model: c_int,
    kind: c_int,
    events: c_int,
    first_event: c_int,
    counters: [c_int; 3],
    flags: u32,
}

/// `pfm_event_info_t`.
#[repr(C)]
struct EventInfo {
    names: [*const c_char; 3],
    size: usize,
    code: u64,
    numbers: [c_int; 3],
    attributes: c_int,
    rest: [c_int; 2],
}

/// `pfm_event_attr_info_t`.
#[repr(C)]
struct AttributeInfo {
    names: [*const c_char; 3],
    size: usize,
    code: u64,
    kind: c_int,
    rest: [c_int; 3],
    default: u64,
}

impl Library {
    /// The library, if it is installed and starts.
    pub fn get() -> Option<&'static Self> {
        static LIBRARY: Once<Option<Library>> = Once::new();
        // SAFETY: each symbol is given the signature that `pfmlib.h` declares for it.
        let load = || unsafe {
            let library = libc::dlopen(c"libpfm.so.4".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            let library = ptr::NonNull::new(library)?.as_ptr();
            let initialize: unsafe extern "C" fn() -> c_int = symbol(library, c"pfm_initialize")?;
            (initialize() == 0).then_some(Self {
                encode: symbol(library, c"pfm_get_os_event_encoding")?,
                error: symbol(library, c"pfm_strerror")?,
                pmu: symbol(library, c"pfm_get_pmu_info")?,
                next: symbol(library, c"pfm_get_event_next")?,
                event: symbol(library, c"pfm_get_event_info")?,
                attribute: symbol(library, c"pfm_get_event_attr_info")?,
            })
        };
        LIBRARY.get_or_init(load).as_ref()
    }

    /// Looks an event up by name. Returns `None` if there is no such event, and an error if its
    /// unit masks are wrong.
    pub(super) fn encode(&self, name: &str) -> Option<Result<Attr, String>> {
        let name = CString::new(name).ok().filter(|_| !name.contains(','))?;
        // The library's `perf_event_attr` may be longer than ours, so leave room after it.
        let mut attrs = [Attr { size: size_of::<Attr>() as u32, ..Attr::default() }; 2];
        let (attr, full_name) = (attrs.as_mut_ptr(), ptr::null_mut());
        let mut encoding = Encoding { attr, full_name, size: 0, outputs: [0; 4] };
        // SAFETY: the pointers are valid for the call, and the error's text is a static string.
        unsafe {
            match (self.encode)(name.as_ptr(), KERNEL_AND_USER, FOR_PERF, &mut encoding) {
                0 => {}
                NOT_FOUND => return None,
                error => return Some(Err(format!("libpfm4 says: {}", text((self.error)(error))))),
            }
        }
        let Attr { kind, config, config1, config2, flags, .. } = attrs[0];
        let flags = flags & (flag::EXCLUDE_USER | flag::EXCLUDE_KERNEL);
        Some(Ok(Attr { config1, config2, flags, ..Attr::new(kind, config) }))
    }

    pub(super) fn core_models(&self) -> Vec<Model> {
        let is_present = if cfg!(target_endian = "big") { 1 << 31 } else { 1 };
        // SAFETY: all zeros is a valid value of the structure, which the library then fills in with
        // numbers and pointers to its static strings.
        let model = |number| unsafe {
            let mut pmu: PmuInfo = std::mem::zeroed();
            let is_found = (self.pmu)(number, &mut pmu) == 0 && pmu.flags & is_present != 0;
            (is_found && pmu.kind == CORE).then(|| Model {
                name: text(pmu.names[0]),
                description: text(pmu.names[1]),
                first_event: pmu.first_event,
            })
        };
        (0..MODELS).filter_map(model).collect()
    }

    /// The name and description of each event of this machine's cores, once for each unit mask.
    pub fn events(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        // SAFETY: all zeros is a valid value of each structure, which the library then fills in
        // with numbers and pointers to its static strings.
        unsafe {
            for pmu in self.core_models() {
                let next = |&index: &c_int| Some((self.next)(index));
                for index in
                    std::iter::successors(Some(pmu.first_event), next).take_while(|&i| i >= 0)
                {
                    let mut event: EventInfo = std::mem::zeroed();
                    if (self.event)(index, FOR_PERF, &mut event) != 0 {
                        continue;
                    }
                    let name = format!("{}::{}", pmu.name, text(event.names[0]));
                    let before = found.len();
                    for number in 0..event.attributes {
                        let mut mask: AttributeInfo = std::mem::zeroed();
                        if (self.attribute)(index, number, FOR_PERF, &mut mask) == 0
                            && mask.kind == UNIT_MASK
                        {
                            found.push((
                                format!("{name}:{}", text(mask.names[0])),
                                text(mask.names[1]),
                            ));
                        }
                    }
                    if found.len() == before {
                        found.push((name, text(event.names[1])));
                    }
                }
            }
        }
        found
    }
}

/// # Safety
/// `library` must be open, and `F` the type of a pointer to its function `name`.
unsafe fn symbol<F>(library: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the caller vouches for both.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

/// # Safety
/// `string` must be null or a C string.
unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
