//! An exact, low-overhead instrumenting profiler and tracer in the model of TAU.
