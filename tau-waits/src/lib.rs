//! Finds who waits for whom in a trace, and its critical path.
