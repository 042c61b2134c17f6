//! Redirects the program's calls of `_exit`, `exec`, `setuid`, `unshare` and their like through the runtime.
//!
//! The system gives no other notice of them. Defining functions of those names would change how every
//! program links, and would not work from a library. So the addresses in the global offset tables of the loaded
//! objects are replaced, and only once a recording has begun. That misses libraries that are loaded later.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, slice};

use ProcessCall::{End, Enter, SetRoot, SetUser, Unshare};
use tau_system::Once;

use super::cell::{Flag, Word};
use super::loader::{self, Object};
use super::os;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProcessCall {
    /// It ends the program without running the exit handlers, as `_exit`, `exec` and `daemon` do.
    End,
    /// It changes the user.
    SetUser,
    /// It changes the root folder.
    SetRoot,
    /// It moves the process to new namespaces.
    Unshare,
    /// It moves the process to a namespace that exists, which may have another root folder.
    Enter,
}

/// Makes such a call by running its second argument, and returns the call's result.
pub type Around = fn(ProcessCall, &dyn Fn() -> i32) -> i32;

/// All these functions take at most five integers or pointers, which are passed in registers.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize) -> c_int;

/// Stands in for a function that takes a list of arguments, such as `execl`. It puts the arguments that
/// came in registers next to those on the stack, which makes them the array that `execv` takes.
macro_rules! with_list {
    ($target:expr) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn list(_: usize, _: usize, _: usize, _: usize, _: usize) -> c_int {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "endbr64; pop r11; push r9; push r8; push rcx; push rdx; push rsi",
                "mov rsi, rsp; push r11",
                "call qword ptr [rip + {target}@GOTPCREL]",
                "pop r11; add rsp, 40; push r11; ret",
                target = sym from_list::<{ $target }>,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                // `hint #34` is the landing pad `bti c`.
                "hint #34; stp x6, x7, [sp, #-16]!; stp x4, x5, [sp, #-16]!",
                "stp x2, x3, [sp, #-16]!; stp x30, x1, [sp, #-16]!; add x1, sp, #8",
                "bl {target}",
                "ldr x30, [sp], #64; ret",
                target = sym from_list::<{ $target }>,
            );
        }
        list
    }};
}

/// The indexes in `FUNCTIONS` of those that the ones with a list are turned into.
const EXECV: usize = 0;
const EXECVP: usize = 1;
const EXECVE: usize = 2;

/// Each function's name, what it does, and what stands in for it.
static FUNCTIONS: [(&CStr, ProcessCall, Function); 21] = [
    (c"execv", End, stand_in::<EXECV>),
    (c"execvp", End, stand_in::<EXECVP>),
    (c"execve", End, stand_in::<EXECVE>),
    (c"execvpe", End, stand_in::<3>),
    (c"execveat", End, stand_in::<4>),
    (c"fexecve", End, stand_in::<5>),
    (c"_exit", End, stand_in::<6>),
    (c"_Exit", End, stand_in::<7>),
    (c"daemon", End, stand_in::<8>),
    (c"setuid", SetUser, stand_in::<9>),
    (c"seteuid", SetUser, stand_in::<10>),
    (c"setreuid", SetUser, stand_in::<11>),
    (c"setresuid", SetUser, stand_in::<12>),
    (c"setfsuid", SetUser, stand_in::<13>),
    (c"chroot", SetRoot, stand_in::<14>),
    (c"pivot_root", SetRoot, stand_in::<15>),
    (c"unshare", Unshare, stand_in::<16>),
    (c"setns", Enter, stand_in::<17>),
    (c"execl", End, with_list!(EXECV)),
    (c"execlp", End, with_list!(EXECVP)),
    (c"execle", End, with_list!(EXECVE)),
];

/// The address of each real function, or 0 if it is not redirected.
static REAL: [Word; FUNCTIONS.len()] = [const { Word::new(0) }; FUNCTIONS.len()];
static IS_IN_LIBRARY: Flag = Flag::new();
static AROUND: Once<Around> = Once::new();

unsafe extern "C" fn stand_in<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) -> c_int {
    // SAFETY: no call is redirected before the real function is known. The arguments are the program's
    // own, and the function ignores the registers of any that it does not take.
    let call = || unsafe {
        std::mem::transmute::<usize, Function>(REAL[INDEX].get() as usize)(a, b, c, d, e)
    };
    AROUND.get().map_or_else(call, |around| around(FUNCTIONS[INDEX].1, &call))
}

unsafe extern "C" fn from_list<const INDEX: usize>(path: usize, list: *const usize) -> c_int {
    // SAFETY: the list ends with a null pointer, which for `execle` is followed by the environment.
    unsafe {
        let end = (0..).find(|&index| *list.add(index) == 0).unwrap_or_default();
        let environment = if INDEX == EXECVE { *list.add(end + 1) } else { 0 };
        stand_in::<INDEX>(path, list.expose_provenance(), environment, 0, 0)
    }
}

/// A static executable has no tables to change. These two calls would fail because of the runtime's
/// threads, so there the linker is given functions of their names.
#[cfg(target_feature = "crt-static")]
mod linked {
    use super::*;

    fn make(kind: ProcessCall, number: libc::c_long, arguments: [c_int; 2]) -> c_int {
        // SAFETY: the call takes no pointer, and is the one that the program asked for.
        let call = || unsafe { libc::syscall(number, arguments[0], arguments[1]) } as c_int;
        AROUND.get().map_or_else(call, |around| around(kind, &call))
    }

    #[unsafe(no_mangle)]
    extern "C" fn unshare(flags: c_int) -> c_int {
        make(Unshare, libc::SYS_unshare, [flags, 0])
    }

    #[unsafe(no_mangle)]
    extern "C" fn setns(descriptor: c_int, kind: c_int) -> c_int {
        make(Enter, libc::SYS_setns, [descriptor, kind])
    }
}

/// Makes the program's calls go through `around`.
pub fn install(around: Around) {
    AROUND.get_or_init(|| around);
    if cfg!(target_feature = "crt-static") {
        return;
    }
    IS_IN_LIBRARY.set(loader::is_in_library(install as *const () as usize));
    // Another thread may be loading one of these objects. `dlsym` waits until it has.
    let mut objects = 0;
    loader::find(|_| (objects += 1, None::<()>).1);
    for ((name, ..), real) in FUNCTIONS.iter().zip(&REAL) {
        // SAFETY: the name is a C string. `dlerror` clears a failure, so that the program does not see it.
        let (address, _) =
            unsafe { (libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()), libc::dlerror()) };
        // An address in the executable may be a stub that jumps through its table, and so back to us.
        if loader::is_in_library(address.addr()) {
            real.set(address.expose_provenance() as u64);
        }
    }
    if [EXECV, EXECVP, EXECVE].iter().all(|&index| REAL[index].get() != 0) {
        // An entry that points into its own object has yet to be bound. Any other is someone else's hook.
        replace_entries(objects, |object, now, real, ours| {
            (now == real || object.holds(now)).then_some(ours)
        });
    }
}

/// Puts the real functions back, if this code is in a library, which may be about to be unloaded.
pub fn undo() {
    if IS_IN_LIBRARY.get() {
        replace_entries(usize::MAX, |_, now, real, ours| (now == ours).then_some(real));
    }
}

/// Changes the tables of the first `objects`. `choose` gets an entry's object, its present value, the real
/// function and ours.
fn replace_entries(
    mut objects: usize,
    choose: impl Fn(&Object, usize, usize, usize) -> Option<usize>,
) {
    loader::find(|object| {
        for (address, name) in imports(object).into_iter().flatten() {
            let Some(index) = FUNCTIONS.iter().position(|function| function.0 == name) else {
                continue;
            };
            let (real, ours) = (REAL[index].get() as usize, FUNCTIONS[index].2 as usize);
            // SAFETY: the entry is an aligned word of the object, which stays loaded meanwhile.
            let entry = unsafe { &*ptr::with_exposed_provenance::<AtomicUsize>(address) };
            let new = choose(object, entry.load(Ordering::Relaxed), real, ours);
            if let Some(new) = new.filter(|_| real != 0) {
                while_writable(object, address, || entry.store(new, Ordering::Release));
            }
        }
        objects -= 1;
        (objects == 0).then_some(())
    });
}

/// Calls `write`, unless the page at `address` cannot be made writable.
fn while_writable(object: &Object, address: usize, write: impl FnOnce()) {
    let page_of = |address: usize| address & !(os::map_unit() - 1);
    // The loader protects the whole pages of this part once it has filled them.
    let is_protected = (object.segments(libc::PT_GNU_RELRO))
        .any(|part| (page_of(part.start)..page_of(part.end)).contains(&address));
    let headers = object.headers().iter().filter(|header| header.p_type == libc::PT_LOAD);
    let is_data = (headers.zip(object.segments(libc::PT_LOAD)))
        .any(|(header, part)| header.p_flags & libc::PF_W != 0 && part.contains(&address));
    let protect = |access| {
        // SAFETY: the page stays readable, and holds no code.
        unsafe {
            libc::mprotect(ptr::with_exposed_provenance_mut(page_of(address)), 1, access) == 0
        }
    };
    if is_data && !is_protected {
        write();
    } else if is_data && protect(libc::PROT_READ | libc::PROT_WRITE) {
        write();
        protect(libc::PROT_READ);
    }
}

/// `Elf64_Rela`.
#[repr(C)]
struct Relocation {
    offset: u64,
    kind: u32,
    symbol: u32,
    addend: i64,
}

/// The address of each entry of an object's global offset table that another object's symbol fills, with
/// the symbol's name.
fn imports<'a>(object: &'a Object) -> Option<impl Iterator<Item = (usize, &'a CStr)>> {
    const DT_STRTAB: u64 = 5;
    const DT_SYMTAB: u64 = 6;
    /// The tags of the address and the size of each table of relocations.
    const TABLES: [(u64, u64); 2] = [(7, 8), (23, 2)];
    const DT_RELA: u64 = TABLES[0].0;
    const DT_RELACOUNT: u64 = 0x6fff_fff9;
    /// The relocations `GLOB_DAT` and `JUMP_SLOT`.
    const KINDS: [u32; 2] = if cfg!(target_arch = "x86_64") { [6, 7] } else { [1025, 1026] };

    let base = object.0.dlpi_addr;
    let header = object.headers().iter().find(|header| header.p_type == libc::PT_DYNAMIC)?;
    let start =
        ptr::with_exposed_provenance::<[u64; 2]>(base.wrapping_add(header.p_vaddr) as usize);
    // SAFETY: the dynamic section is loaded with its object, and is a list of tags and values.
    let dynamic = unsafe { slice::from_raw_parts(start, header.p_memsz as usize / 16) };
    let value = move |tag| {
        dynamic.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1])
    };
    // Some loaders add the base to the addresses in that section, and others do not.
    let address = move |tag| {
        let candidates = [value(tag)?, value(tag)?.wrapping_add(base)].map(|it| it as usize);
        candidates.into_iter().find(|&it| object.holds(it)).map(ptr::with_exposed_provenance::<u8>)
    };
    let (names, symbols) = (address(DT_STRTAB)?, address(DT_SYMTAB)?.cast::<libc::Elf64_Sym>());
    let table = move |(tag, size)| {
        let count = value(size)? as usize / size_of::<Relocation>();
        // SAFETY: the object has this table, and it never changes.
        let all = unsafe { slice::from_raw_parts(address(tag)?.cast::<Relocation>(), count) };
        // Most relocations name no symbol. They come first, and need not be read from the disk.
        all.get(value(DT_RELACOUNT).filter(|_| tag == DT_RELA).unwrap_or(0) as usize..)
    };
    let relocations = TABLES.into_iter().filter_map(table).flatten();
    Some(relocations.filter(|it| KINDS.contains(&it.kind) && it.addend == 0).filter_map(
        move |it| {
            // SAFETY: the relocation names a symbol of the object, whose name is a C string.
            unsafe {
                let symbol = &*symbols.add(it.symbol as usize);
                let name = || CStr::from_ptr(names.add(symbol.st_name as usize).cast::<c_char>());
                (symbol.st_shndx == 0).then(|| (base.wrapping_add(it.offset) as usize, name()))
            }
        },
    ))
}
