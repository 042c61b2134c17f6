//! What `TAU.h` declares, and TAU's subroutines for Fortran. Any pointer may be null unless a result goes
//! there, and no text need be UTF-8.
#![allow(unsafe_code)]

mod events;
mod fortran;
mod metadata;
mod process;
mod queries;
mod timers;

type Handle = Option<&'static crate::timer::Timer>;
