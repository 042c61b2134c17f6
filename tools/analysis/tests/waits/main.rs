//! Waits and critical paths, on programs with planted faults and on recorded ones.

mod blame;
mod critical;
mod damaged;
mod job;
mod recorded;
mod reference;
