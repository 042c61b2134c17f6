//! The macros that turn the rows of `tables` into functions.

/// What the expansions of the macros name.
pub mod prelude {
    pub use std::ffi::c_int;

    pub use tau::__private::adapter::{Kind, Paradigm, Role};

    pub use crate::arguments::{Buffer, Counts, Handle, Handles, Ints, Longs, Statuses};
    pub use crate::call::Code;
    pub use crate::world::is_ready;
    pub use crate::wrapper::{Rows, Wrapper};
}

/// The probe of a user event, for use in a call that is being recorded.
macro_rules! event {
    ($name:expr) => {{
        use tau::__private::adapter::{Kind, Paradigm, Role};
        tau::__adapter_probe!(Kind::Value, "MESSAGE", $name, Paradigm::Mpi, Role::Work)
    }};
}

/// The type of the parameter with this name. One that is only passed on is a machine word, which
/// holds any integer, handle or pointer. `Count` and `CountArray` are wider in the large-count forms.
#[rustfmt::skip]
macro_rules! type_of {
    (count) => { Count }; (send_count) => { Count }; (large_count) => { i64 };
    (send_counts) => { CountArray }; (receive_counts) => { CountArray };
    (length) => { c_int }; (first) => { c_int }; (last) => { c_int };
    (to) => { c_int }; (from) => { c_int }; (root) => { c_int };
    (tag) => { c_int }; (send_tag) => { c_int }; (code) => { c_int };
    (comm) => { Handle }; (datatype) => { Handle }; (group) => { Handle }; (window) => { Handle };
    (send_type) => { Handle }; (receive_type) => { Handle }; (started) => { Handle };
    (request) => { Handles }; (message) => { Handles }; (new) => { Handles }; (old) => { Handles };
    (send_types) => { Handles }; (receive_types) => { Handles };
    (flag) => { Ints }; (index) => { Ints }; (completed) => { Ints };
    (input) => { Buffer }; (output) => { Buffer };
    (file) => { FileHandle }; (file_place) => { FileHandles }; (path) => { Text };
    (status) => { Statuses };
    ($other:ident) => { usize };
}

/// A parameter as handlers get it: counts are alike in both forms.
#[rustfmt::skip]
macro_rules! widened {
    (count $it:ident) => { i64::from($it) }; (send_count $it:ident) => { i64::from($it) };
    (send_counts $it:ident) => { Counts::from($it) }; (receive_counts $it:ident) => { Counts::from($it) };
    ($other:ident $it:ident) => { $it };
}

/// The wrappers of some rows, as a slice. `$when` says when their handlers run, and each of `$forms` is a
/// linkage and what is added to the names.
///
/// Only the functions of MPI 3 are `exported`. The others are `hidden`, because a program may look for
/// them to find out whether its MPI has them.
macro_rules! wrappers {
    ($when:ident $forms:tt: $($($name:ident)|+ ($($parameters:tt)*) $(=> $handler:expr)?;)*) => {
        &[$(wrappers!(@row $when $forms [$($name)+] ($($parameters)*) [$($handler)?]),)*]
    };
    (@row $when:ident $forms:tt [$($name:ident)+] $parameters:tt $handler:tt) => {
        &[$(wrappers!(@forms $when $forms $name $parameters $handler),)+]
    };
    (@forms $when:ident [$($linkage:ident $suffix:tt),+] $name:ident $parameters:tt $handler:tt) => {
        &[$(wrapper!($when $linkage $name $suffix $parameters $handler),)+]
    };
}

/// The blocking, non-blocking and persistent forms of collectives. `$handlers` has a function for each.
macro_rules! collectives {
    ($handlers:ident: $($blocking:ident | $begin:ident ($($parameter:ident),*) in $comm:ident => $what:expr;)*) => {
        &[$(&[
            wrappers!(@forms selected [exported "", hidden "_c"] $blocking ($($parameter,)* $comm)
                [|call| $handlers::run($what, $comm, call)]),
            wrappers!(@forms selected [exported "", hidden "_c"] $begin ($($parameter,)* $comm, request)
                [|call| $handlers::begin($what, $comm, request, call)]),
            wrappers!(@forms ready [hidden "_init", hidden "_init_c"] $blocking ($($parameter,)* $comm, info, request)
                [|call| $handlers::prepare($what, $comm, request, call)]),
        ],)*]
    };
}

macro_rules! wrapper {
    (@runs selected $is_selected:expr) => { $is_selected && is_ready() };
    (@runs self_timed $is_selected:expr) => { $is_selected };
    (@runs ready $is_selected:expr) => { is_ready() };
    (@runs always $is_selected:expr) => { true };
    (@may_skip selected) => { true };
    (@may_skip self_timed) => { true };
    (@may_skip $other:ident) => { false };
    (@begin self_timed $is_selected:expr) => { () };
    (@begin $other:ident $is_selected:expr) => { if $is_selected { WRAPPER.begin() } else { None } };
    // Rows then share the code of their handlers, which keeps the library small and quick to build.
    (@pass self_timed $call:ident $status:tt) => { $call };
    (@pass $other:ident $call:ident []) => { &$call as &dyn Fn() -> Code };
    (@pass $other:ident $call:ident [$status:ident]) => { &$call as &dyn Fn(Statuses) -> Code };
    (@counts "_c") => { type Count = i64; type CountArray = Longs; };
    (@counts "_init_c") => { wrapper!(@counts "_c"); };
    (@counts $other:tt) => { type Count = c_int; type CountArray = Ints; };
    (@export hidden $name:ident ($($parameter:ident)*)) => {};
    (@export exported $name:ident ($($parameter:ident)*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($parameter: type_of!($parameter)),*) -> Code {
            enter($($parameter),*)
        }
    };
    (@handle $when:ident $real:ident ($($parameter:ident)*) $status:tt []) => { $real($($parameter),*) };
    (@handle $when:ident $real:ident ($($parameter:ident)*) [$($status:ident)?] [$handler:expr]) => {{
        let call = move |$($status)?| $real($($parameter),*);
        $(#[allow(unused_variables)] let $parameter = widened!($parameter $parameter);)*
        ($handler)(wrapper!(@pass $when call [$($status)?]))
    }};
    // The status that follows a `;` is the handler's to replace.
    ($when:ident $linkage:ident $name:ident $suffix:tt ($($parameter:ident),* $(; $status:ident)?) $handler:tt) => {
        wrapper!(@define $when $linkage $name $suffix ($($parameter)* $($status)?) [$($status)?] $handler)
    };
    (@define $when:ident $linkage:ident $name:ident $suffix:tt ($($parameter:ident)*) $status:tt $handler:tt) => {{
        wrapper!(@counts $suffix);
        // A crate that calls a "C-unwind" function cannot be linked into a program with `panic = "abort"`.
        // All parameters are integers or pointers, which Rust's own convention passes as C's does.
        type Real = fn($(type_of!($parameter)),*) -> Code;
        const ROLE: Role = Role::of_mpi_call(stringify!($name).split_at("MPI_".len()).1);
        const NAME: &str = concat!(stringify!($name), $suffix, "()");
        static WRAPPER: Wrapper =
            Wrapper::new(concat!("P", stringify!($name), $suffix, "\0"), NAME, ROLE, bound as *const ());

        #[inline(always)]
        fn real(address: usize) -> Real {
            // SAFETY: the profiling interface gives it the parameters that the caller passed.
            unsafe { std::mem::transmute::<usize, Real>(address) }
        }

        #[inline(always)]
        fn probe() -> tau::__private::Probe {
            tau::__adapter_probe!(Kind::Timer, "MESSAGE", NAME, Paradigm::Mpi, ROLE)
        }

        // This is a separate function, so that a call that is not recorded needs no stack frame. It
        // then costs two tests and a jump.
        #[inline(never)]
        fn recorded($($parameter: type_of!($parameter)),*) -> Code {
            let real = match WRAPPER.function.find_unless_stub() {
                Ok(address) => real(address),
                Err(stub) => return real(stub)($($parameter),*),
            };
            let is_selected = probe().is_selected();
            let _call = wrapper!(@begin $when is_selected);
            if wrapper!(@runs $when is_selected) {
                return wrapper!(@handle $when real ($($parameter)*) $status $handler);
            }
            real($($parameter),*)
        }

        #[inline(always)]
        fn enter($($parameter: type_of!($parameter)),*) -> Code {
            match WRAPPER.function.if_found() {
                Some(address) if wrapper!(@may_skip $when) && probe().is_off() => {
                    real(address)($($parameter),*)
                }
                _ => recorded($($parameter),*),
            }
        }

        // The address of an exported function may be the MPI library's. The section keeps the compiler
        // from merging this one with it.
        #[unsafe(link_section = ".text.tau_mpi")]
        extern "C-unwind" fn bound($($parameter: type_of!($parameter)),*) -> Code {
            enter($($parameter),*)
        }

        wrapper!(@export $linkage $name ($($parameter)*));
        &WRAPPER
    }};
}
