//! Builds C and C++ programs against the header and the libraries, and reads what they record.
#![cfg(target_os = "linux")]

mod further;
mod hooks;
mod macros;
mod mixed;
mod work;
