//! The probe of `cargo tau` for libraries, and for the systems that `inline` is not written for.
//!
//! It inlines two tests and two calls that cannot unwind, so it adds less to a build than
//! [`Scope`](crate::Scope) does.

use std::marker::PhantomData;

use super::mode;
use super::site::{Describe, Site};
use crate::on::storage::region::Token;
use crate::on::system::hint::cold_path;

/// A call that ends when this is dropped.
pub struct CompactScope(Token, PhantomData<*const ()>);

impl CompactScope {
    /// Begins a call. The site must compute no name, so that none of the program's code runs.
    #[inline(always)]
    pub(in crate::on) fn begin(site: &'static Site, describe: Describe) -> Self {
        if site.enter.get().is_none() {
            return Self(0, PhantomData);
        }
        cold_path();
        Self(enter(site, describe), PhantomData)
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
extern "C" fn enter(site: &'static Site, describe: Describe) -> Token {
    site.begin(describe)
}

#[inline(never)]
extern "C" fn exit(token: Token) {
    mode::end(token);
}
