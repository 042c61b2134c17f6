//! `cargo tau`, used as its users use it, on projects made for the purpose.

mod browse;
mod compare;
mod everything;
mod project;
mod published;
