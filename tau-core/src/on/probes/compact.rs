//! The probe that `cargo tau` puts into thousands of functions, most of whose calls are throttled.
//!
//! It inlines two tests and two calls that cannot unwind, so it adds less to a build than
//! [`Scope`](crate::Scope) does and counts a throttled call sooner. A timed call pays for that with
//! a further lookup.

use super::site::{Describe, Site};
use super::{fast, mode};
use crate::on::recording::local;
use crate::on::storage::region::Token;
use crate::on::system::hint::cold_path;
use std::marker::PhantomData;

/// A call that ends when this is dropped.
pub struct CompactScope(Token, PhantomData<*const ()>);

impl CompactScope {
    /// Begins a call. The site must compute no name, so that none of the program's code runs.
    #[inline(always)]
    pub(in crate::on) fn begin(site: &Site, describe: Describe) -> Self {
        Self(if site.enter.get().is_some() { enter(describe) } else { 0 }, PhantomData)
    }
}

impl Drop for CompactScope {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0 != 0 {
            cold_path();
            exit(self.0);
        }
    }
}

#[inline(never)]
#[expect(improper_ctypes_definitions, reason = "the ABI only rules out unwinding")]
extern "C" fn enter(describe: Describe) -> Token {
    if fast::count(local::top(), describe) { 0 } else { begin(describe) }
}

#[cold]
#[inline(never)]
#[expect(improper_ctypes_definitions, reason = "the ABI only rules out unwinding")]
extern "C" fn begin(describe: Describe) -> Token {
    describe().site.begin(describe)
}

#[inline(never)]
extern "C" fn exit(token: Token) {
    mode::end(token);
}
