//! Each error must be on the line that ends in a piece of its message, and there must be no other.
#![allow(dead_code, async_fn_in_trait)]

use renamed::tau_profile;

trait Store {
    #[tau_profile] //~ no body
    async fn load(&self);
}

#[tau_profile] //~ const fn
const fn square(x: u32) -> u32 {
    x * x
}

const NINE: u32 = square(3);

#[tau_profile] //~ goes on a function
struct NoFunction;

#[tau_profile(grop = IO)] //~ unknown keyword `grop`
fn misspelt() {}

#[tau_profile(group = IO, group = FIELD)] //~ given twice
fn repeated() {}

#[tau_profile(group = IO + FIELD)] //~ expected group names
fn wrong_separator() {}

#[tau_profile(group = "a+b")] //~ cannot be empty or hold
fn unselectable() {}

#[tau_profile(name = save)] //~ expected a string
fn bare_name() {}

#[tau_profile(phase = 3)] //~ expected `phase = true`
fn wrong_phase() {}

#[tau_profile(name = "all")] //~ names one function
impl NoFunction {}

#[tau_profile]
async fn wrong_type() -> u8 {
    let _ = 1;
    "text" //~ mismatched types
}

#[tau_profile]
fn half_typed(v: Vec<u8>) {
    v.cl; //~ no field `cl`
}
