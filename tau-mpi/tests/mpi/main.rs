//! Runs real jobs under Open MPI, MPICH and MPICH's standard ABI, and compares what is recorded
//! with what follows from the programs.
#![cfg(target_os = "linux")]

mod collectives;
mod communicators;
mod examples;
mod fortran;
mod messages;
mod mpi4;
mod recording;
mod trouble;
