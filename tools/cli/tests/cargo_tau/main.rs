//! `cargo tau`, used as its users use it, on projects made for the purpose.

mod browse;
mod compare;
mod everything;
mod pools;
mod project;
mod published;
mod sampling;
