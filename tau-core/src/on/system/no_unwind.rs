//! Stands in for `unwind` where native stacks are not recorded.
#![allow(unsafe_code)]

pub fn stack_pointer() -> usize {
    0
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Slot(());

impl Slot {
    /// # Safety
    /// There is no condition, as nothing is read.
    pub unsafe fn read(self) -> usize {
        0
    }
}

pub fn return_addresses(_: usize, _: impl FnMut(Slot, usize) -> bool) -> bool {
    true
}
