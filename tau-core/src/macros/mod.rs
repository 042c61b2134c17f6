//! The macros that users call. They are the same in both builds: `site` holds all that differs.

pub mod async_fn;
pub mod probe;
mod site;

/// Times from here to the end of the enclosing block.
///
/// ```
/// # let step = 3;
/// tau::scope!("setup");
/// tau::scope!("checkpoint", group = IO | Checkpoint);
/// tau::scope!("step", phase = numbered); // `step [0]`, `step [1]`, ...; or `phase = true`
/// tau::scope!(format!("level {step}")); // a name that is made and looked up every time
///
/// fn assign<T>() {
///     // Made once for each instantiation, and only if the timer is selected.
///     tau::scope!(|| format!("A={}", std::any::type_name::<T>()), group = ASSIGN);
/// }
/// ```
///
/// A timer with no group runs under every selection. In a generic function a literal name gets the
/// generic arguments appended, so each instantiation has its own row. A name is never evaluated
/// unless its timer is selected.
///
/// The scope belongs to its thread, so a future that holds one across an `.await` is not `Send`.
/// Use [`timed!`](crate::timed) or the attribute there.
#[macro_export]
macro_rules! scope {
    ($name:literal $(, group = $($group:ident)|+)? $(, phase = $phase:tt)? $(,)?) => {
        let _scope = $crate::__site!(
            ::core::stringify!($($($group)|+)?), $name, $crate::__kind!($($phase)?)
        ).scope();
    };
    (|| $name:expr $(, group = $($group:ident)|+)? $(, phase = $phase:tt)? $(,)?) => {
        let _scope = $crate::__site!(
            ::core::stringify!($($($group)|+)?), "", $crate::__kind!($($phase)?),
            |name| name.write_fmt(::core::format_args!("{}", $name))
        ).scope();
    };
    ($name:expr $(, $($options:tt)*)?) => {
        let _scope = $crate::timer!($name $(, $($options)*)?).scope();
    };
}

/// Makes a [`Timer`](crate::Timer) to start and stop by hand.
///
/// ```
/// let timer = tau::timer!("main loop", group = USER);
/// timer.start();
/// timer.stop();
/// ```
///
/// It takes the names and groups of [`scope!`](crate::scope), and `phase = true`. A name that is
/// made at run time is evaluated only while its groups are selected; otherwise the timer stays off.
#[macro_export]
macro_rules! timer {
    ($name:literal $(, group = $($group:ident)|+)? $(, phase = $phase:literal)? $(,)?) => {
        $crate::__site!(
            ::core::stringify!($($($group)|+)?), $name, $crate::__kind!($($phase)?)
        ).timer()
    };
    (|| $name:expr $(, group = $($group:ident)|+)? $(, phase = $phase:literal)? $(,)?) => {
        $crate::__site!(
            ::core::stringify!($($($group)|+)?), "", $crate::__kind!($($phase)?),
            |name| name.write_fmt(::core::format_args!("{}", $name))
        ).timer()
    };
    ($name:expr $(, group = $($group:ident)|+)? $(, phase = $phase:literal)? $(,)?) => {{
        let site = $crate::__site!(
            ::core::stringify!($($($group)|+)?), "", $crate::__kind!($($phase)?)
        );
        if site.is_selected() {
            site.named_timer(::core::convert::AsRef::<str>::as_ref(&$name))
        } else {
            site.no_timer()
        }
    }};
}

/// Times a future, poll by poll, on whichever threads run it. The call counts once.
///
/// ```
/// # async fn fetch() {}
/// # async {
/// tau::timed!("fetch", group = IO, fetch()).await;
/// # };
/// ```
#[macro_export]
macro_rules! timed {
    ($name:literal, group = $($group:ident)|+, $future:expr $(,)?) => {
        $crate::__site!(::core::stringify!($($group)|+), $name, $crate::__private::Kind::Timer).future($future)
    };
    ($name:literal, $future:expr $(,)?) => {
        $crate::__site!("", $name, $crate::__private::Kind::Timer).future($future)
    };
}

/// Records a number. The profile keeps the count, minimum, maximum, mean and deviation of each
/// name's values, and a trace keeps every value.
///
/// ```
/// # let (residual, level, cells) = (0.25, 2, 100_usize);
/// tau::event!("residual", residual);
/// tau::event!(format!("cells on level {level}"), cells, group = LAYOUT);
/// ```
///
/// The value may be of any number type. Neither argument is evaluated unless it is recorded.
#[macro_export]
macro_rules! event {
    ($name:literal, $value:expr $(, group = $($group:ident)|+)? $(,)?) => {{
        let site = $crate::__site!(::core::stringify!($($($group)|+)?), $name, $crate::__private::Kind::Value);
        if site.is_selected() {
            site.value($value as f64);
        }
    }};
    ($name:expr, $value:expr $(, group = $($group:ident)|+)? $(,)?) => {{
        let site = $crate::__site!(::core::stringify!($($($group)|+)?), "", $crate::__private::Kind::Value);
        if site.is_selected() {
            site.named_value(::core::convert::AsRef::<str>::as_ref(&$name), $value as f64);
        }
    }};
}

/// Records that a message of `bytes` is being sent to node `peer` under `tag`, if the group
/// MESSAGE is selected. It is for transports of your own: `tau-mpi` records MPI's messages.
///
/// ```
/// tau::send!(1, 7, size_of::<[f64; 64]>());
/// ```
#[macro_export]
macro_rules! send {
    ($peer:expr, $tag:expr, $bytes:expr $(,)?) => {{
        let site = $crate::__site!("MESSAGE", "", $crate::__private::Kind::Value);
        if site.is_selected() {
            site.sent($peer as u32, $tag as i32, $bytes as u64);
        }
    }};
}

/// Records that a message of `bytes` has arrived from node `peer` under `tag`. See
/// [`send!`](crate::send).
#[macro_export]
macro_rules! recv {
    ($peer:expr, $tag:expr, $bytes:expr $(,)?) => {{
        let site = $crate::__site!("MESSAGE", "", $crate::__private::Kind::Value);
        if site.is_selected() {
            site.received($peer as u32, $tag as i32, $bytes as u64);
        }
    }};
}

/// Runs statements only when profiling is compiled in. They are type-checked in both builds, in a
/// block of their own.
///
/// ```
/// # let cells = [1.0, 2.0];
/// tau::profiling! {
///     let energy: f64 = cells.iter().sum();
///     tau::event!("energy", energy);
/// }
/// ```
#[macro_export]
macro_rules! profiling {
    ($($statements:tt)*) => {
        if $crate::__private::ENABLED {
            $($statements)*
        }
    };
}

/// The kind of site that `phase = ..` asks for.
#[doc(hidden)]
#[macro_export]
macro_rules! __kind {
    (numbered) => {
        $crate::__private::Kind::NumberedPhase
    };
    () => {
        $crate::__private::Kind::Timer
    };
    ($phase:expr) => {
        if $phase { $crate::__private::Kind::Phase } else { $crate::__private::Kind::Timer }
    };
}
