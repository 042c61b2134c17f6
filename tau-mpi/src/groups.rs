//! MPI's groups, and the world ranks of their members.

use std::ffi::{c_char, c_int};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::abi;
use crate::arguments::Handle;
use crate::call::lock;
use crate::symbols::{answer, ask};
use crate::{library, translation};

/// The sessions that are open. A program that has one need not have `MPI_COMM_WORLD`.
pub static SESSIONS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// How many members stand for a group whose members are looked up one by one.
const SAMPLED: usize = 32;
const NOT_LOOKED_UP: c_int = c_int::MIN;

/// A group that we have asked for, and must free.
pub struct Group(Handle);

impl Drop for Group {
    fn drop(&mut self) {
        if library::is_running() || !lock(&SESSIONS).is_empty() {
            ask!(Group_free(&raw mut self.0 => *mut Handle));
        }
    }
}

impl Group {
    pub fn world() -> Option<Self> {
        if library::is_running() {
            return Self::of(Handle(abi().comm_world));
        }
        let (session, name) = (Handle(*lock(&SESSIONS).last()?), c"mpi://WORLD".as_ptr());
        answer!(Group_from_session_pset(session => Handle, name => *const c_char) -> Handle)
            .map(Self)
    }

    pub fn of(comm: Handle) -> Option<Self> {
        answer!(Comm_group(comm => Handle) -> Handle).map(Self)
    }

    /// The other group, if it is an intercommunicator.
    pub fn remote_of(comm: Handle) -> Option<Self> {
        library::is_inter(comm).then_some(())?;
        answer!(Comm_remote_group(comm => Handle) -> Handle).map(Self)
    }

    pub fn rank_and_size(&self) -> Option<(u32, u32)> {
        Some((answer!(Group_rank(self.0 => Handle) -> c_int)? as u32, size_of(self.0)? as u32))
    }
}

/// The world rank of each rank of a group. It is negative for another job's process.
pub enum Members {
    Listed(Vec<c_int>),
    /// Listing them would take time quadratic in their number, so each is looked up when it is first needed.
    OnDemand(Group, Box<[AtomicI32]>),
}

impl Members {
    pub fn of(group: Group) -> Option<Self> {
        let (world, size) = (Group::world()?, size_of(group.0)?);
        let look_up = |members, among: Option<&[c_int]>| {
            let Some(among) = among else { return translate(group.0, members, world.0) };
            let part = answer!(Group_incl(
                world.0 => Handle,
                among.len() as c_int => c_int,
                among.as_ptr() => *const c_int
            ) -> Handle);
            translate(group.0, members, part.map(Group).as_ref()?.0)
        };
        // MPICH translates a rank into the world at once, but takes long to make a part of it.
        let listed = match abi().is_mpich {
            true => look_up(0..size, None),
            false => translation::world_ranks(size, size_of(world.0)?, look_up),
        };
        let unknown = || (0..size).map(|_| AtomicI32::new(NOT_LOOKED_UP)).collect();
        Some(listed.map_or_else(|| Self::OnDemand(group, unknown()), Self::Listed))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Listed(ranks) => ranks.len(),
            Self::OnDemand(_, ranks) => ranks.len(),
        }
    }

    #[inline]
    pub fn world_rank(&self, rank: usize) -> Option<u32> {
        match self {
            Self::Listed(ranks) => (*ranks.get(rank)?).try_into().ok(),
            Self::OnDemand(group, ranks) => look_up_once(group, rank as c_int, ranks.get(rank)?),
        }
    }

    /// What tells it from other groups, alike for all processes: all its members, or its size and some of them.
    pub fn outline(&self) -> Vec<c_int> {
        let Self::Listed(ranks) = self else {
            let ranks =
                (0..SAMPLED).filter_map(|step| self.world_rank(step * self.len() / SAMPLED));
            return ranks.map(u32::cast_signed).chain([self.len() as c_int]).collect();
        };
        ranks.clone()
    }
}

fn look_up_once(group: &Group, rank: c_int, known: &AtomicI32) -> Option<u32> {
    if known.load(Relaxed) == NOT_LOOKED_UP {
        known.store(translate(group.0, rank..rank + 1, Group::world()?.0)?[0], Relaxed);
    }
    known.load(Relaxed).try_into().ok()
}

/// The world ranks of the members of a small group of the program's.
pub fn world_ranks(group: Handle) -> Option<Vec<u32>> {
    let ranks = translate(group, 0..size_of(group)?, Group::world()?.0)?;
    Some(ranks.into_iter().filter_map(|rank| rank.try_into().ok()).collect())
}

fn size_of(group: Handle) -> Option<c_int> {
    answer!(Group_size(group => Handle) -> c_int)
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
