//! The body of an `async fn` under `#[tau_profile]`.
//!
//! The attribute passes the parameters to capture, last first; the `let`s that bind the others;
//! and the user's block. That block is a `match` arm so that its last expression's temporaries are
//! dropped before the parameters, in every edition.

/// Moves the body into a future that times its polls.
#[cfg(tau_on)]
#[doc(hidden)]
#[macro_export]
macro_rules! __time_async_fn {
    ($groups:tt, $name:tt, $phase:tt, $ending:tt [$($captured:tt)*] [$($bindings:tt)*] $body:tt) => {{
        let output = $crate::__Output::UNKNOWN;
        $crate::__time_async_fn!($ending output);
        $crate::__time_future!($groups, $name, $phase, async move {
            $(let _ = &$captured;)*
            $($bindings)*
            $crate::__time_async_fn!($ending output);
            match () { () => $body }
        })
        .await
    }};
    (returns $output:ident) => {
        if let ::core::option::Option::Some(value) = $output.none() {
            return value;
        }
    };
    // Returning a `!` would be unreachable code, and nothing coerces to it anyway.
    (diverges $output:ident) => {
        let _ = $output.none() as ::core::option::Option<()>;
    };
}

/// Leaves the body where it is.
#[cfg(not(tau_on))]
#[doc(hidden)]
#[macro_export]
macro_rules! __time_async_fn {
    ($groups:tt, $name:tt, $phase:tt, $ending:tt $captured:tt [$($bindings:tt)*] $body:tt) => {{
        $($bindings)*
        match () { () => $body }
    }};
}

/// Carries the type that an `async fn` returns into the block that holds its body, where `return`
/// and `?` must coerce to it. It cannot be written there, since it may hold an `impl Trait`.
#[doc(hidden)]
pub struct __Output<T>(core::marker::PhantomData<fn() -> T>);

impl<T> __Output<T> {
    pub const UNKNOWN: Self = Self(core::marker::PhantomData);

    #[inline(always)]
    pub fn none(&self) -> Option<T> {
        None
    }
}
