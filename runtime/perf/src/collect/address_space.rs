//! Where a process has its code, and which words of a stack are worth keeping.

use tau_model::samples::file::{Code, Context, Word};

use super::heap::List;
use super::record::Registers;

/// Stack addresses are stored relative to the stack pointer rounded down to a multiple of this.
const STACK_ORIGIN: u64 = 1 << 18;

#[derive(Clone, Copy)]
struct Mapping {
    start: u64,
    end: u64,
    /// The module and offset at the start of the mapping.
    code: Code,
}

/// A process's executable mappings, in order.
#[derive(Clone, Default)]
pub struct AddressSpace(List<Mapping>);

impl AddressSpace {
    /// Adds a mapping, and removes the parts of older ones that it overlaps.
    pub fn map(&mut self, start: u64, end: u64, code: Code) {
        let first = self.0.partition_point(|known| known.end <= start);
        let last = self.0.partition_point(|known| known.start < end).max(first);
        let covered = &self.0[first..last];
        let before = covered.first().filter(|known| known.start < start);
        let before = before.map(|&known| Mapping { end: start, ..known });
        let after = covered.last().filter(|known| known.end > end);
        let after = after.map(|known| Mapping { start: end, end: known.end, code: known.at(end) });
        self.0.splice(
            first..last,
            [before, Some(Mapping { start, end, code }), after].into_iter().flatten(),
        );
    }

    /// Whether exactly this mapping is already known.
    pub fn has(&self, range: &std::ops::Range<u64>, offset: u64) -> bool {
        let known = self.0.get(self.0.partition_point(|known| known.start < range.start));
        known.is_some_and(|known| (known.start..known.end) == *range && known.code.offset == offset)
    }

    #[inline]
    fn code(&self, address: u64) -> Option<Code> {
        // AArch64 signs return addresses in their upper bits.
        let address =
            if cfg!(target_arch = "aarch64") { address & ((1 << 48) - 1) } else { address };
        if address < self.0.first()?.start || address >= self.0.last()?.end {
            return None;
        }
        let mapping = self.0[self.0.partition_point(|known| known.end <= address)];
        (mapping.start <= address).then(|| mapping.at(address))
    }

    /// Reduces a thread's state to what unwinding needs, so that none of the program's data is
    /// stored.
    ///
    /// Two kinds of stack word are kept: those that point to code, and those that point to just
    /// below such a word, as a saved frame pointer does. `keep` is called with each of them,
    /// outermost first, and returns its number.
    pub fn reduce(
        &self,
        registers: Registers,
        stack: &[u64],
        mut keep: impl FnMut(Word) -> u32,
    ) -> Context {
        let origin = registers.stack - registers.stack % STACK_ORIGIN;
        // Add 8 so that no stack address becomes 0, which means "unknown".
        let relative = |address: u64| (address - origin + 8) as u32;
        let length = stack.len() as u64 * 8;
        let is_frame = |pointer: u64| {
            let above = pointer.wrapping_sub(registers.stack);
            above < length
                && stack.get(above as usize / 8 + 1).is_some_and(|&word| self.code(word).is_some())
        };
        let mut outer = 0;
        for (index, &word) in stack.iter().enumerate().rev() {
            let address = registers.stack + index as u64 * 8;
            let value = match self.code(word) {
                Some(code) => code,
                None if is_frame(word) && word > address => Code::new(0, relative(word).into()),
                None => continue,
            };
            outer = keep(Word { outer, address: relative(address), value });
        }
        Context {
            code: self.code(registers.code).unwrap_or_default(),
            link: self.code(registers.link).unwrap_or_default(),
            stack_pointer: relative(registers.stack),
            frame_pointer: if is_frame(registers.frame) { relative(registers.frame) } else { 0 },
            stack: outer,
            kernel: 0,
        }
    }
}

impl Mapping {
    fn at(&self, address: u64) -> Code {
        Code::new(self.code.module, self.code.offset.wrapping_add(address - self.start))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_latest_mapping_of_an_address_counts(ranges in prop::collection::vec((0..60u64, 1..20u64), 0..12)) {
            let (mut space, mut plain) = (AddressSpace::default(), [None; 80]);
            for (module, (start, length)) in (1..).zip(ranges) {
                space.map(start, start + length, Code::new(module, 100));
                (0..length).for_each(|i| plain[(start + i) as usize] = Some(Code::new(module, 100 + i)));
            }
            prop_assert_eq!((0..80).map(|address| space.code(address)).collect::<Vec<_>>(), plain);
        }
    }

    #[test]
    fn none_of_the_programs_data_is_kept() {
        let (mut space, top, mut kept) =
            (AddressSpace::default(), 5 * STACK_ORIGIN + 64, Vec::new());
        space.map(0x1000, 0x2000, Code::new(1, 0));
        let stack = [u64::from_ne_bytes(*b"password"), top + 32, 0x1010, top + 24, 7, 0x1020];
        space.reduce(Registers { stack: top, ..Registers::default() }, &stack, |word| {
            kept.push((word.address, word.value));
            1
        });
        assert_eq!(
            kept,
            [(112, Code::new(1, 0x20)), (88, Code::new(1, 0x10)), (80, Code::new(0, 104))]
        );
    }
}
