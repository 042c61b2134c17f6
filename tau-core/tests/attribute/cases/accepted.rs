//! Code that must compile with exactly the lints that it has without the attribute.
#![no_std]
#![warn(clippy::pedantic, rust_2018_idioms)]
#![forbid(unsafe_op_in_unsafe_fn, unused_braces, unreachable_code, unused_qualifications)]
// Timing a poll is an `await`, so this one lint is lost when profiling is compiled in.
#![allow(clippy::unused_async, async_fn_in_trait)]

extern crate alloc;

use alloc::{boxed::Box, vec::Vec};
use core::cell::{Cell, RefCell};
use core::fmt::Debug;
use core::future::{Future, ready};
use core::pin::Pin;

#[renamed::tau_profile]
fn dead() {}

#[renamed::tau_profile]
pub async fn unused_parameters(used: u8, unused: u8, mut unchanged: u8, _ignored: u8) -> u8 {
    used + unchanged
}

#[renamed::tau_profile]
pub fn early_exits(v: &mut Vec<u8>) -> Result<impl Iterator<Item = u8>, core::num::TryFromIntError> {
    v.push(u8::try_from(v.len())?);
    if v.len() > 2 {
        return Ok(v.clone().into_iter());
    }
    Ok(Vec::new().into_iter())
}

#[renamed::tau_profile]
pub async fn opaque_output() -> impl Fn() { || () }

#[renamed::tau_profile]
pub async fn coercions(early: bool, text: &str) -> Result<Box<dyn Debug>, Box<dyn core::error::Error>> {
    if early {
        return Ok(Box::new(text.parse::<u8>()?));
    }
    Ok(Box::new("late"))
}

#[renamed::tau_profile]
pub async fn unsized_output(array: &[u8; 2]) -> &[u8] {
    array
}

#[renamed::tau_profile]
pub async fn never() -> ! {
    loop {
        ready(()).await;
    }
}

#[renamed::tau_profile]
pub async fn last_temporary((cell,): (RefCell<u8>,)) -> u8 {
    *cell.borrow()
}

#[renamed::tau_profile]
pub async fn configured(#[cfg(any())] absent: u8, core::ops::Range { ref mut start, .. }: core::ops::Range<u8>) {
    *start += 1;
}

#[renamed::tau_profile]
async fn not_sync(cell: Cell<u8>) -> u8 {
    cell.set(1);
    ready(()).await;
    cell.get()
}

pub fn stays_send() -> impl Send {
    not_sync(Cell::new(0))
}

#[renamed::tau_profile]
pub async unsafe fn qualifiers() {}

#[renamed::tau_profile]
pub unsafe extern "C" fn foreign() {}

#[cfg(target_arch = "x86_64")]
#[renamed::tau_profile]
#[target_feature(enable = "avx2")]
pub fn with_feature() {}

#[cfg(target_arch = "x86_64")]
#[renamed::tau_profile]
#[unsafe(naked)]
pub extern "C" fn naked() {
    core::arch::naked_asm!("ret")
}

#[renamed::tau_profile]
pub fn inner_attributes() {
    #![allow(unused_variables)]
    //! Documented inside.
    let unused = 1;
}

#[renamed::tau_profile]
pub async fn inner_attributes_async(unused: u8) {
    #![allow(unused_variables)]
}

#[renamed::tau_profile]
pub fn names_of_ours(_guard: u8, guard: u8, site: u8) -> f64 {
    use core::f64::consts::TAU;
    mod renamed {}
    mod tau {}
    static SITE: u8 = 1;
    TAU + f64::from(guard + site + SITE)
}

#[renamed::tau_profile]
pub async fn more_names_of_ours<F: Fn(u8) -> u8>(output: F, value: u8, r#type: u8) -> u8
where
    F: Copy,
{
    output(value + r#type)
}

#[renamed::tau_profile]
pub fn boxed_future(n: &mut u8) -> Pin<Box<dyn Future<Output = ()>>> {
    *n += 1;
    Box::pin(async {})
}

#[renamed::tau_profile]
pub fn async_closure() -> impl AsyncFn() -> u8 {
    || async { 1 }
}

pub struct Connection {
    pub closed: bool,
}

impl Drop for Connection {
    fn drop(&mut self) {
        assert!(self.closed);
    }
}

#[renamed::tau_profile]
impl Connection {
    pub async fn close(mut self, mut other: Self) {
        self.closed = true;
        other.closed = true;
    }
}

pub struct Sized2<const N: usize>;

#[renamed::tau_profile(group = FIELD)]
impl Sized2<{ 1 + 1 }> {
    pub const LIMIT: Option<u8> = if true { Some(1) } else { None };
    pub const fn skipped_in_bulk() -> u32 { 4 }
    pub fn braces_in_signature() -> Sized2<{ 1 + 2 }> { Sized2 }
    pub async fn pinned(mut self: Pin<&mut Self>) { self.set(Self); }
}

pub const USED_AT_COMPILE_TIME: u32 = Sized2::skipped_in_bulk();

#[renamed::tau_profile]
pub trait Store {
    async fn load(&self);
    fn provided(&self) -> u8 { 1 }
}

macro_rules! generate {
    ($visibility:vis $name:ident($parameter:ident: $type:ty) $body:block $item:item) => {
        #[renamed::tau_profile]
        pub mod generated {
            $visibility async fn $name($parameter: $type) -> $type $body
            $item
        }
    };
}

generate!(pub from_fragments(x: u8) { x + 1 } pub fn whole_item() {});
