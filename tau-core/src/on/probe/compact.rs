//! The probe that `cargo tau` puts into thousands of functions, most of whose calls are throttled.
//!
//! It inlines two tests and two calls that cannot unwind, so it adds less to a build than
//! [`Scope`](crate::Scope) does and counts a throttled call sooner. A timed call pays for that with
//! a further lookup.

use crate::on::base::cold_path;
use std::marker::PhantomData;

use super::fast::{self, Token};
use super::site::{Describe, Probe};
use crate::on::record::thread;

/// A call that ends when this is dropped.
pub struct CompactScope(Token, PhantomData<*const ()>);

impl Probe {
    /// Begins a call of a site that computes no name, and so runs none of the program's code.
    #[inline(always)]
    pub fn compact_scope(self) -> CompactScope {
        let token = if self.site.enter.get().is_some() { enter(self.describe) } else { 0 };
        CompactScope(token, PhantomData)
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
    if fast::count(thread::top(), describe) { 0 } else { begin(describe) }
}

#[cold]
#[inline(never)]
#[expect(improper_ctypes_definitions, reason = "the ABI only rules out unwinding")]
extern "C" fn begin(describe: Describe) -> Token {
    describe().site.begin(describe)
}

#[inline(never)]
extern "C" fn exit(token: Token) {
    fast::end(token);
}
