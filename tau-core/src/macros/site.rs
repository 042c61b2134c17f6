//! A call site, and what `#[tau_profile]` expands to. This code lands in users' crates, of any
//! edition and under any lints: it names no item, allows no lint and uses only absolute paths.
//!
//! The attribute and `cargo tau` give a site's kind as an index into `Kind::ALL`, or as `automatic`.

/// A `Probe` for this place in this instantiation.
///
/// A `static` is shared by all instantiations of a function, but a closure is not: its address is
/// the key under which the runtime finds the timer, and the type name of a closure inside it spells
/// the instantiation out. A linker can merge two such closures only if they return the same.
#[cfg(tau_on)]
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    (@option) => { ::core::option::Option::None };
    (@option $compute:expr) => { ::core::option::Option::Some($compute) };
    (@made_by $make:ident($($argument:expr),*) $($compute:expr)?) => {{
        let describe = || $crate::__private::Description {
            site: {
                static SITE: $crate::__private::Site =
                    $crate::__private::$make($($argument,)* ::core::file!(), ::core::line!());
                &SITE
            },
            closure: $crate::__private::type_name_of(|| ()),
            compute_name: $crate::__site!(@option $($compute)?),
        };
        $crate::__private::Probe::new(describe().site, describe)
    }};
    ($groups:expr, $name:expr, $kind:expr $(, $compute:expr)?) => {
        $crate::__site!(@made_by site($kind, $groups, $name) $($compute)?)
    };
}

/// A `Probe` that does nothing, once its arguments have been type-checked.
#[cfg(not(tau_on))]
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($groups:expr, $name:expr, $kind:expr $(, $compute:expr)?) => {{
        const _: (&str, $crate::__private::Kind) = ($name, $kind);
        $(let _: $crate::__private::ComputeName = $compute;)?
        $crate::__private::Probe::OFF
    }};
}

/// The first statement of a timed function. The first two forms are those of `cargo tau`, for a
/// program and for code that may end up in a shared library.
#[cfg(tau_on)]
#[doc(hidden)]
#[macro_export]
macro_rules! __time_fn {
    ($groups:tt, $name:tt) => {
        let _scope = $crate::__site!(@made_by automatic_site($groups, $name)).inline_scope();
    };
    ($groups:tt, $name:tt, automatic) => {
        let _scope = $crate::__site!(@made_by compact_site($groups, $name)).compact_scope();
    };
    ($groups:tt, $name:tt, $kind:tt) => {
        let _scope = $crate::__site!($groups, $name, $crate::__private::Kind::ALL[$kind]).scope();
        $crate::__bypass!(_scope);
    };
}

/// See `probes::bypass`. Clippy does not get the return, which would change its warnings.
#[cfg(tau_optimised)]
#[doc(hidden)]
#[macro_export]
macro_rules! __bypass {
    ($scope:ident) => {
        #[cfg(not(clippy))]
        if let ::core::option::Option::Some(bypass) = $scope.__bypass() {
            return bypass.value();
        }
    };
}

#[cfg(all(tau_on, not(tau_optimised)))]
#[doc(hidden)]
#[macro_export]
macro_rules! __bypass {
    ($scope:ident) => {};
}

/// Nothing at all, so that even an unoptimised build is unchanged.
#[cfg(not(tau_on))]
#[doc(hidden)]
#[macro_export]
macro_rules! __time_fn {
    ($groups:tt, $name:tt $(, $kind:tt)?) => {};
}

/// A future that times the polls of another.
#[cfg(tau_on)]
#[doc(hidden)]
#[macro_export]
macro_rules! __time_future {
    ($groups:tt, $name:tt, automatic, $future:expr) => {
        $crate::__site!(@made_by automatic_site($groups, $name)).future($future)
    };
    ($groups:tt, $name:tt, $kind:tt, $future:expr) => {
        $crate::__site!($groups, $name, $crate::__private::Kind::ALL[$kind]).future($future)
    };
}

/// The future itself.
#[cfg(not(tau_on))]
#[doc(hidden)]
#[macro_export]
macro_rules! __time_future {
    ($groups:tt, $name:tt, $kind:tt, $future:expr) => {
        $future
    };
}
