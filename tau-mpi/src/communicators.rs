//! Turns ranks into world ranks, and gives each communicator a key that its members agree on.
//!
//! The key is a hash of the parent's key, the members, and the number of communicators with that
//! parent and those members that came before. Each member took part in making all of those, in the
//! same order, so nothing need be communicated.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, OnceLock};

use tau::__private::adapter;
use tau_model::CommunicatorId;
use tau_system::Fnv;

use crate::abi::abi;
use crate::arguments::{Handle, Handles};
use crate::call::lock;
use crate::{library, world};

const WORLD_KEY: u64 = 1;
/// Stands for the parent where the members have different ones, or none was seen.
const NO_PARENT: u64 = 0;

static BY_HANDLE: Mutex<BTreeMap<usize, Arc<Derived>>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub enum Communicator {
    World,
    Derived(Arc<Derived>),
}

pub struct Derived {
    key: u64,
    ranks: Arc<Ranks>,
    /// It is defined at its first recorded use, by when the program may have named it.
    id: OnceLock<CommunicatorId>,
}

/// World ranks, by rank.
struct Ranks {
    local: Vec<c_int>,
    /// The other group of an intercommunicator.
    remote: Option<Vec<c_int>>,
}

impl Ranks {
    fn of(comm: Handle) -> Option<Arc<Self>> {
        let (local, remote) = (library::local_ranks(comm)?, library::remote_ranks(comm));
        Some(Arc::new(Self { local, remote }))
    }

    /// The members in this job, in an order that both groups of an intercommunicator agree on.
    fn members(&self) -> Vec<u32> {
        let mut groups = [&self.local[..], self.remote.as_deref().unwrap_or_default()];
        groups.sort_unstable();
        groups.concat().into_iter().filter_map(|rank| rank.try_into().ok()).collect()
    }
}

impl Communicator {
    /// The communicator, if it has been seen. The handle may be invalid.
    #[inline]
    pub fn known(comm: Handle) -> Option<Self> {
        if comm.key() == abi().comm_world {
            return Some(Self::World);
        }
        lock(&BY_HANDLE).get(&comm.key()).cloned().map(Self::Derived)
    }

    /// The communicator with a handle that MPI has accepted.
    #[inline]
    pub fn valid(comm: Handle) -> Option<Self> {
        Self::known(comm).or_else(|| Some(register(comm, NO_PARENT, Ranks::of(comm)?)))
    }

    fn key(&self) -> u64 {
        match self {
            Self::World => WORLD_KEY,
            Self::Derived(derived) => derived.key,
        }
    }

    /// Its number in the recording. `comm` is its handle, which must not have been freed.
    #[inline]
    pub fn id(&self, comm: Handle) -> CommunicatorId {
        static WORLD: OnceLock<CommunicatorId> = OnceLock::new();
        match self {
            Self::World => *WORLD.get_or_init(|| {
                let members: Vec<_> = (0..world::rank_and_size().1).collect();
                adapter::define_communicator(WORLD_KEY, "MPI_COMM_WORLD", &members)
            }),
            Self::Derived(derived) => *derived.id.get_or_init(|| {
                let (name, members) = (library::name_of(comm), derived.ranks.members());
                adapter::define_communicator(derived.key, &name, &members)
            }),
        }
    }

    /// The world rank of a peer. Wildcards and `MPI_PROC_NULL` are negative, and have none.
    #[inline]
    pub fn world_rank(&self, rank: c_int) -> Option<u32> {
        match self {
            Self::World => rank.try_into().ok(),
            Self::Derived(derived) => {
                let peers = derived.ranks.remote.as_ref().unwrap_or(&derived.ranks.local);
                (*peers.get(usize::try_from(rank).ok()?)?).try_into().ok()
            }
        }
    }

    /// This process's rank and the number of ranks, unless it is an intercommunicator. They decide
    /// which arguments are read, so MPI is asked: `comm` may have been freed and reused unseen.
    pub fn rank_and_size(&self, comm: Handle) -> Option<(u32, u32)> {
        match self {
            Self::World => Some(world::rank_and_size()),
            Self::Derived(_) if library::is_inter(comm) => None,
            Self::Derived(_) => library::rank_and_size(comm),
        }
    }
}

#[cold]
fn register(comm: Handle, parent: u64, ranks: Arc<Ranks>) -> Communicator {
    static MADE: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    let family = Fnv::of(format_args!("{parent} {:?}", ranks.members()));
    let number = *lock(&MADE).entry(family).and_modify(|count| *count += 1).or_default();
    let key = Fnv::of(format_args!("{family} {number}"));
    let derived = Arc::new(Derived { key, ranks, id: OnceLock::new() });
    lock(&BY_HANDLE).insert(comm.key(), Arc::clone(&derived));
    Communicator::Derived(derived)
}

/// Records the communicator `new`, which is a copy of `parent` and cannot be asked about yet.
pub fn register_copy(parent: Handle, new: Handle) -> Option<()> {
    register(new, Communicator::valid(parent)?.key(), Ranks::of(parent)?);
    Some(())
}

/// Records a communicator that a call has just made, unless it is `MPI_COMM_NULL`. There is no `parent`
/// where the members have different ones.
pub fn register_new(parent: Option<Handle>, new: Handles) -> Option<()> {
    let parent = match parent {
        Some(parent) => Communicator::valid(parent)?.key(),
        None => NO_PARENT,
    };
    let comm = new.get(0).filter(|comm| comm.key() != abi().comm_null)?;
    register(comm, parent, Ranks::of(comm)?);
    Some(())
}

pub fn forget(comm: Handle) {
    lock(&BY_HANDLE).remove(&comm.key());
}
