//! Asks the MPI library questions that need no communication.
#![allow(unsafe_code)]

use std::ffi::c_int;

use crate::abi::abi;
use crate::arguments::{Handle, Statuses};
use crate::symbols::{answer, ask, first_line};

/// Whether MPI has been initialised and not yet finalised.
pub fn is_running() -> bool {
    answer!(Initialized() -> c_int).is_some_and(|flag| flag != 0)
        && answer!(Finalized() -> c_int) == Some(0)
}

pub fn name_of(comm: Handle) -> String {
    first_line(|text| answer!(Comm_get_name(comm => Handle, text => *mut u8) -> c_int))
}

pub fn rank_and_size(comm: Handle) -> Option<(u32, u32)> {
    let rank = answer!(Comm_rank(comm => Handle) -> c_int)?;
    Some((rank as u32, answer!(Comm_size(comm => Handle) -> c_int)? as u32))
}

pub fn is_inter(comm: Handle) -> bool {
    answer!(Comm_test_inter(comm => Handle) -> c_int).is_some_and(|flag| flag != 0)
}

pub fn remote_size(comm: Handle) -> Option<u32> {
    answer!(Comm_remote_size(comm => Handle) -> c_int).map(c_int::cast_unsigned)
}

/// The size of `count` items. With none, the datatype is not looked at.
#[inline]
pub fn bytes(count: i64, datatype: Handle) -> u64 {
    let size = || answer!(Type_size_x(datatype => Handle) -> i64).unwrap_or(0);
    match count {
        count @ 1.. => count.saturating_mul(size()).max(0) as u64,
        _ => 0,
    }
}

/// The size of what a status reports.
#[inline]
pub fn bytes_in(status: Statuses) -> u64 {
    let byte = Handle(abi().byte);
    let large = || answer!(Get_elements_x(status => Statuses, byte => Handle) -> i64);
    let small = answer!(Get_count(status => Statuses, byte => Handle) -> c_int);
    small.filter(|&count| count >= 0).map(i64::from).or_else(large).unwrap_or(0).max(0) as u64
}

pub fn was_cancelled(status: Statuses) -> bool {
    answer!(Test_cancelled(status => Statuses) -> c_int).is_some_and(|flag| flag != 0)
}
