//! `cargo tau`, used as its users use it, on projects made for the purpose.

mod alike;
mod browse;
mod compare;
mod everything;
mod gpu;
mod memory;
mod pools;
mod project;
mod published;
mod ranking;
mod sampling;
mod toolchains;
mod waits;
