//! Asks the MPI library questions that need no communication.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ops::Range;

use crate::abi::abi;
use crate::arguments::{Handle, Statuses};
use crate::symbols::{answer, ask, first_line};
use crate::translation;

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

/// The world rank of each rank of a communicator's own group; negative for another job's process.
pub fn local_ranks(comm: Handle) -> Option<Vec<c_int>> {
    into_world_ranks(answer!(Comm_group(comm => Handle) -> Handle)?)
}

/// The same for the other group, if it is an intercommunicator.
pub fn remote_ranks(comm: Handle) -> Option<Vec<c_int>> {
    is_inter(comm).then_some(())?;
    into_world_ranks(answer!(Comm_remote_group(comm => Handle) -> Handle)?)
}

fn into_world_ranks(group: Handle) -> Option<Vec<c_int>> {
    let world = answer!(Comm_group(Handle(abi().comm_world) => Handle) -> Handle)?;
    let size = answer!(Group_size(group => Handle) -> c_int)?;
    let look_up = |members, among: Option<&[c_int]>| {
        let Some(among) = among else { return translate(group, members, world) };
        let part = answer!(Group_incl(
            world => Handle,
            among.len() as c_int => c_int,
            among.as_ptr() => *const c_int
        ) -> Handle)?;
        let indexes = translate(group, members, part);
        free_group(part);
        indexes
    };
    // MPICH translates a rank into the world at once, but takes long to make a part of it.
    let ranks = match abi().is_mpich {
        true => look_up(0..size, None),
        false => {
            let world_size = answer!(Group_size(world => Handle) -> c_int)?;
            translation::world_ranks(size, world_size, look_up)
        }
    };
    [group, world].into_iter().for_each(free_group);
    ranks
}

/// The ranks in `to` of some members of `from`.
fn translate(from: Handle, members: Range<c_int>, to: Handle) -> Option<Vec<c_int>> {
    let ranks: Vec<c_int> = members.collect();
    let mut translated = ranks.clone();
    ask!(Group_translate_ranks(
        from => Handle,
        ranks.len() as c_int => c_int,
        ranks.as_ptr() => *const c_int,
        to => Handle,
        translated.as_mut_ptr() => *mut c_int
    ))?;
    Some(translated)
}

fn free_group(mut group: Handle) {
    ask!(Group_free(&raw mut group => *mut Handle));
}

/// The size of `count` items. With none, the datatype is not looked at.
#[inline]
pub fn bytes(count: impl Into<i64>, datatype: Handle) -> u64 {
    let size = || answer!(Type_size_x(datatype => Handle) -> i64).unwrap_or(0);
    match count.into() {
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
