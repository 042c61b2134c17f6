//! The macros that turn the rows of `table` into functions.

/// The probe of the MPI function with this name.
macro_rules! timer {
    ($name:ident) => {{
        use tau::__private::adapter::{Kind, Paradigm, Role};
        const ROLE: Role = Role::of_mpi_call(stringify!($name).split_at("MPI_".len()).1);
        const NAME: &str = concat!(stringify!($name), "()");
        tau::__adapter_probe!(Kind::Timer, "MESSAGE", NAME, Paradigm::Mpi, ROLE)
    }};
}

/// The probe of a user event, for use in a call that is being recorded.
macro_rules! event {
    ($name:expr) => {{
        use tau::__private::adapter::{Kind, Paradigm, Role};
        tau::__adapter_probe!(Kind::Value, "MESSAGE", $name, Paradigm::Mpi, Role::Work)
    }};
}

/// The type of the parameter with this name. One that is only passed on is a machine word, which
/// holds any integer, handle or pointer.
#[rustfmt::skip]
macro_rules! type_of {
    (count) => { c_int }; (send_count) => { c_int }; (receive_count) => { c_int };
    (to) => { c_int }; (from) => { c_int }; (root) => { c_int };
    (tag) => { c_int }; (send_tag) => { c_int }; (code) => { c_int };
    (comm) => { Handle }; (datatype) => { Handle };
    (send_type) => { Handle }; (receive_type) => { Handle };
    (request) => { Handles }; (message) => { Handles }; (new) => { Handles }; (old) => { Handles };
    (send_types) => { Handles }; (receive_types) => { Handles };
    (flag) => { Ints }; (index) => { Ints }; (completed) => { Ints };
    (send_counts) => { Ints }; (receive_counts) => { Ints };
    (input) => { Buffer }; (output) => { Buffer };
    (file) => { FileHandle }; (file_place) => { FileHandles }; (path) => { Text };
    (status) => { Statuses };
    ($other:ident) => { usize };
}

/// Defines the functions of some rows. `$when` says when their handlers run.
macro_rules! wrappers {
    ($when:ident: $($($name:ident)|+ ($($parameters:tt)*) $(=> $handler:expr)?;)*) => {
        $(wrappers!(@row $when [$($name)+] ($($parameters)*) [$($handler)?]);)*
    };
    (@row $when:ident [$($name:ident)+] $parameters:tt $handler:tt) => {
        $(wrapper!($when $name $parameters $handler);)+
    };
}

/// Defines the blocking and the non-blocking form of each collective.
macro_rules! collectives {
    ($($blocking:ident | $begin:ident ($($parameter:ident),*) in $comm:ident
        => $operation:ident, $flow:expr;)*) => {
        wrappers! { selected:
            $(
                $blocking($($parameter,)* $comm)
                    => |call| collectives::run(Operation::$operation, $flow, $comm, call);
                $begin($($parameter,)* $comm, request) => |call| {
                    collectives::begin((Operation::$operation, $flow), $comm, request, call)
                };
            )*
        }
    };
}

macro_rules! wrapper {
    (@runs selected $probe:expr) => { $probe.is_selected() && world::is_ready() };
    (@runs ready $probe:expr) => { world::is_ready() };
    (@runs always $probe:expr) => { true };
    (@may_skip selected) => { true };
    (@may_skip $other:ident) => { false };
    // The status that follows a `;` is the handler's to replace.
    ($when:ident $name:ident ($($parameter:ident),* $(; $status:ident)?) [$($handler:expr)?]) => {
        wrapper!(@define $when $name ($($parameter)* $($status)?) [$($status)?] [$($handler)?]);
    };
    (@handle $call:expr, $status:tt []) => { $call };
    (@handle $call:expr, [$($status:ident)?] [$handler:expr]) => {
        ($handler)(|$($status)?| $call)
    };
    (@define $when:ident $name:ident ($($parameter:ident)*) $status:tt $handler:tt) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($parameter: type_of!($parameter)),*) -> Code {
            // A crate that calls a "C-unwind" function cannot be linked into a program with `panic = "abort"`.
            // All parameters are integers or pointers, which Rust's own convention passes as C's does.
            type Real = fn($(type_of!($parameter)),*) -> Code;
            static REAL: Function = Function::new(concat!("P", stringify!($name), "\0"));

            #[inline(always)]
            fn real(address: usize) -> Real {
                // SAFETY: the profiling interface gives it the parameters that the caller passed.
                unsafe { std::mem::transmute::<usize, Real>(address) }
            }

            #[inline(always)]
            fn probe() -> tau::__private::Probe {
                timer!($name)
            }

            // This is a separate function, so that a call that is not recorded needs no stack frame. It
            // then costs two tests and a jump.
            #[inline(never)]
            fn recorded($($parameter: type_of!($parameter)),*) -> Code {
                let real = match REAL.find_unless_stub() {
                    Ok(address) => real(address),
                    Err(stub) => return real(stub)($($parameter),*),
                };
                let _scope = probe().scope();
                if wrapper!(@runs $when probe()) {
                    return wrapper!(@handle real($($parameter),*), $status $handler);
                }
                real($($parameter),*)
            }

            match REAL.if_found() {
                Some(address) if wrapper!(@may_skip $when) && probe().is_off() => {
                    real(address)($($parameter),*)
                }
                _ => recorded($($parameter),*),
            }
        }
    };
}
