//! The browsers of the program database. Each gives a forest of [`Node`]s, so all of them print
//! as text, JSON and DOT in the same way.
//!
//! This crate promises no Rust API.

mod render;
mod views;

use serde::Serialize;

pub use render::{write_dot, write_text};
pub use views::Browser;

use tau_instrument::Reason;

/// What a browser shows.
#[derive(Debug, Serialize)]
pub struct Listing {
    /// Whether the figures of a run are in it.
    pub measured: bool,
    /// The top level.
    pub nodes: Vec<Node>,
}

/// One line of a listing. Times are in nanoseconds.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Node {
    /// The kind of item, or its relation to its parent node.
    pub kind: Kind,
    /// Its full name.
    pub name: String,
    /// Its file, or empty.
    pub file: String,
    /// Its line there, or 0.
    pub line: u32,
    /// The number of calls. For a caller or callee, only the calls along that edge are counted.
    pub calls: Option<u64>,
    /// The time in it, or in its functions.
    pub exclusive: Option<f64>,
    /// The time in it and its callees.
    pub inclusive: Option<f64>,
    /// Why the function is not timed, if it is not.
    pub skipped: Option<Reason>,
    /// Whether the function is timed, and the run never called it.
    pub never_ran: bool,
    /// Whether the edge to its parent is guessed from a name alone.
    pub guessed: bool,
    /// The function's text, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// What is listed under it.
    pub children: Vec<Node>,
}

/// The kinds of [`Node`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A function or method.
    #[default]
    Function,
    /// A function that calls its parent.
    Caller,
    /// A function that its parent calls.
    Callee,
    /// An instantiation of its parent.
    Instantiation,
    /// A source file.
    File,
    /// A module.
    Module,
    /// A type.
    Type,
    /// A trait.
    Trait,
    /// A supertrait of its parent.
    Supertrait,
    /// A type that implements its parent.
    Implementor,
}
