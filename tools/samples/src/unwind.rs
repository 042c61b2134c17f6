//! Finds the callers in a sample's stack, from the unwinding tables that every binary has.
//!
//! The unwinder sees one artificial address space for all processes, in which each module's base
//! address is computed from its number.

use framehop::aarch64::{CacheAarch64, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, Module, Unwinder as _};
use tau_model::samples::file::{Code, Context, Word};

use crate::binary::Sections;
use crate::code::Modules;

/// The value of a stack word or register that was not recorded. Zero would mean the end of the
/// stack.
const UNKNOWN: u64 = 1;
const CODE: u64 = 1 << 62;
const MOST_FRAMES: usize = 4096;

/// A module's number in the run, and an offset in that module.
pub type CodeAddress = (usize, u64);

#[derive(Default)]
pub struct Unwinder {
    x86: (UnwinderX86_64<Vec<u8>>, CacheX86_64),
    arm: (UnwinderAarch64<Vec<u8>>, CacheAarch64),
}

enum Registers {
    X86(UnwindRegsX86_64),
    Arm(UnwindRegsAarch64),
}

/// One file's view of the run's modules.
pub struct Process<'a> {
    pub machine: &'a str,
    pub modules: &'a Modules,
    /// The run's number for each of the file's modules.
    pub numbers: &'a [usize],
}

impl Process<'_> {
    pub fn code_address(&self, code: Code) -> Option<CodeAddress> {
        Some((*self.numbers.get((code.module as usize).checked_sub(1)?)?, code.offset))
    }

    fn value(&self, code: Code) -> u64 {
        self.code_address(code).map_or(UNKNOWN, |(module, offset)| base(module) | offset)
    }
}

fn base(module: usize) -> u64 {
    CODE | (module as u64) << Code::OFFSET_BITS
}

fn code_address_of(value: u64) -> Option<CodeAddress> {
    let module = (value.checked_sub(CODE)? >> Code::OFFSET_BITS) as usize;
    Some((module, Code::new(0, value).offset))
}

impl Unwinder {
    /// Opens a module if this is the first time that it is needed.
    pub fn open(&mut self, modules: &Modules, number: usize) {
        modules.get(number).open(|sections: Sections| {
            let module =
                Module::new(String::new(), base(number)..base(number + 1), base(number), sections);
            self.x86.0.add_module(module.clone());
            self.arm.0.add_module(module);
        });
    }

    /// The instruction that a thread was at and the calls that led there, innermost first, and
    /// whether those reach the start of the thread. `words` are those of its stack, innermost first.
    pub fn unwind(
        &mut self,
        process: &Process,
        context: &Context,
        words: &[Word],
    ) -> (Vec<CodeAddress>, bool) {
        let stack = u64::from(context.stack_pointer);
        let mut read =
            |address: u64| match words.binary_search_by_key(&address, |word| word.address.into()) {
                Ok(index) if words[index].value.module == 0 => {
                    Ok(words[index].value.offset.max(UNKNOWN))
                }
                Ok(index) => Ok(process.value(words[index].value)),
                Err(_) if address < stack => Err(()),
                Err(_) => Ok(UNKNOWN),
            };
        let (mut code, frame) =
            (process.value(context.code), u64::from(context.frame_pointer).max(UNKNOWN));
        let mut registers = match process.machine {
            "x86_64" => Registers::X86(UnwindRegsX86_64::new(code, stack, frame)),
            _ => Registers::Arm(UnwindRegsAarch64::new(process.value(context.link), stack, frame)),
        };
        let mut addresses = Vec::new();
        while let Some((module, offset)) =
            code_address_of(code).filter(|_| addresses.len() < MOST_FRAMES)
        {
            // A return address is that of the instruction after the call.
            let is_first = addresses.is_empty();
            let offset = offset.saturating_sub((!is_first).into());
            addresses.push((module, offset));
            self.open(process.modules, module);
            let binary = process.modules.get(module).binary();
            if binary.is_some_and(|binary| binary.is_in_probe_stub(offset)) {
                // Its callers cannot be found, and are not needed: all its time is overhead.
                return (addresses, true);
            }
            // Code without tables is taken to keep a frame pointer, as generated code mostly does.
            let address = binary.and_then(|binary| binary.address_of(offset)).unwrap_or(0);
            let address = base(module) | Code::new(0, address).offset;
            let address = match FrameAddress::from_return_address(address + 1) {
                Some(returns_to) if !is_first => returns_to,
                _ => FrameAddress::from_instruction_pointer(address),
            };
            let caller = match &mut registers {
                Registers::X86(registers) => {
                    let prologue = || binary?.prologue(offset);
                    if let Some(size) = (context.frame_pointer == 0 && registers.bp() == UNKNOWN)
                        .then(prologue)
                        .flatten()
                        .and_then(|code| frame_size(&code))
                    {
                        registers.set_bp(registers.sp() + size);
                    }
                    self.x86.0.unwind_frame(address, registers, &mut self.x86.1, &mut read)
                }
                Registers::Arm(registers) => {
                    self.arm.0.unwind_frame(address, registers, &mut self.arm.1, &mut read)
                }
            };
            match caller {
                Ok(Some(caller)) => code = caller,
                end => return (addresses, end.is_ok()),
            }
        }
        (addresses, false)
    }
}

/// The distance from the stack pointer to the frame pointer in an x86-64 function that begins with
/// `code`, if it uses a frame pointer. This is needed because the kernel does not report the frame
/// pointer of a blocked thread.
fn frame_size(code: &[u8]) -> Option<u64> {
    let code = code.strip_prefix(b"\xf3\x0f\x1e\xfa").unwrap_or(code);
    // push %rbp; mov %rsp, %rbp
    let (mut code, mut size) = (code.strip_prefix(b"\x55\x48\x89\xe5")?, 0);
    loop {
        let (more, rest) = match code {
            // push
            [0x50..=0x57, rest @ ..] | [0x41, 0x50..=0x57, rest @ ..] => (8, rest),
            // sub $n, %rsp
            [0x48, 0x83, 0xec, n, rest @ ..] => (u32::from(*n), rest),
            [0x48, 0x81, 0xec, a, b, c, d, rest @ ..] => {
                (u32::from_le_bytes([*a, *b, *c, *d]), rest)
            }
            // movq $n, (%rsp), which touches each page of a large frame
            [0x48, 0xc7, 0x04, 0x24, _, _, _, _, rest @ ..] => (0, rest),
            _ => return Some(size),
        };
        (code, size) = (rest, size + u64::from(more));
    }
}
