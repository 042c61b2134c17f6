//! Types that the code for every system uses.

/// One element of a path.
#[cfg(unix)]
pub type Unit = std::ffi::c_char;
#[cfg(windows)]
pub type Unit = u16;

/// How far a file system can be trusted with a mapped file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    /// Reserved space stays reserved.
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "APFS copies on write"))]
    Safe,
    /// It copies on write, so a full disk could kill the program despite the reservation.
    Unreserved,
    /// Other hosts would not see the changes, or nothing is known about it.
    Remote,
}

/// A path as the system takes it.
#[derive(Clone, Copy)]
pub struct Native<'a>(&'a [Unit]);

impl<'a> Native<'a> {
    /// Takes the result of `encode`, which must end with a zero.
    pub fn new(units: &'a [Unit]) -> Option<Self> {
        units.ends_with(&[0]).then_some(Self(units))
    }

    pub(super) fn as_ptr(self) -> *const Unit {
        self.0.as_ptr()
    }
}
