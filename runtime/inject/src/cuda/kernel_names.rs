//! The timers of kernels: one function for each kernel, with an instantiation for each grid and block.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use tau::__private::adapter::Role;
use tau::Timer;

use super::shared::GROUP;
use crate::names;

/// A kernel's further shapes share one timer, since sizes may come from data.
const MAX_SHAPES: usize = 32;
/// Past this many kernels, all are demangled anew.
const MAX_KERNELS: usize = 1 << 14;

type Demangle =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, &mut c_int) -> *mut c_char;

struct Kernel {
    function: String,
    timers: Vec<([i32; 6], Timer)>,
}

pub struct KernelNames {
    demangle: Option<Demangle>,
    kernels: HashMap<Arc<CStr>, Kernel>,
}

impl KernelNames {
    pub fn new() -> Self {
        // SAFETY: the names are C strings, null stands for all that is loaded, and the C++ ABI gives
        // the function this type.
        let demangle = unsafe {
            let library = libc::dlopen(c"libstdc++.so.6".as_ptr(), libc::RTLD_LAZY);
            let function = libc::dlsym(library, c"__cxa_demangle".as_ptr());
            std::mem::transmute::<*mut c_void, Option<Demangle>>(function)
        };
        Self { demangle, kernels: HashMap::new() }
    }

    pub fn timer(&mut self, mangled: &Arc<CStr>, shape: [i32; 6]) -> Timer {
        if self.kernels.len() > MAX_KERNELS {
            self.kernels.clear();
        }
        let Kernel { function, timers } =
            self.kernels.entry(Arc::clone(mangled)).or_insert_with(|| {
                let demangled = self.demangle.and_then(|demangle| demangled(demangle, mangled));
                let function =
                    demangled.as_deref().map_or(mangled.to_string_lossy(), |it| bare(it).into());
                Kernel { function: function.into_owned(), timers: Vec::new() }
            });
        let define = |shape: &str| {
            names::gpu_timer(GROUP, function, &format!("{function} [{shape}]"), Role::Work)
        };
        if let Some(&(_, timer)) = timers.iter().find(|known| known.0 == shape) {
            return timer;
        } else if timers.len() == MAX_SHAPES {
            return define("other grids");
        }
        let timer = define(&format!("grid {}, block {}", size(&shape[..3]), size(&shape[3..])));
        timers.push((shape, timer));
        timer
    }
}

/// As in `64x8`, without the ones at the end.
fn size(lengths: &[i32]) -> String {
    let last = lengths.iter().rposition(|&length| length != 1).unwrap_or(0);
    lengths[..=last].iter().map(i32::to_string).collect::<Vec<_>>().join("x")
}

fn demangled(demangle: Demangle, name: &CStr) -> Option<String> {
    name.to_bytes().starts_with(b"_Z").then_some(())?;
    // SAFETY: it returns null or a C string to be freed.
    unsafe {
        let text = demangle(name.as_ptr(), ptr::null_mut(), ptr::null_mut(), &mut 0);
        let copy = (!text.is_null()).then(|| names::text(text).into_owned());
        libc::free(text.cast());
        copy
    }
}

/// A kernel's signature without its parameters and its result, which is always `void`.
fn bare(signature: &str) -> &str {
    let (signature, mut depth) = (signature.trim_start_matches("void "), 0);
    let opens_parameters = |character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    };
    let parameters = signature.rfind(opens_parameters).filter(|_| signature.ends_with(')'));
    &signature[..parameters.unwrap_or(signature.len())]
}

#[test]
fn a_name_keeps_its_template_arguments_and_loses_its_parameters() {
    let name = "at::(anonymous namespace)::map<4, f(int)::{lambda(float)#1}>";
    assert_eq!(bare(&format!("void {name}(int, f(int)::{{lambda(float)#1}})")), name);
    assert_eq!([bare("saxpy(int, float*)"), bare("plain")], ["saxpy", "plain"]);
}
