//! Logical tracks, and the examples of a scheduler and a service.

mod task_graph;
mod tracks;
