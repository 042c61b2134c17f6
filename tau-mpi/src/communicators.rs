//! Turns ranks into world ranks, and gives each communicator a key that its members agree on.
//!
//! The key is a hash of the members and of the communicator's *origin*: which communicator it was
//! made from, and how many were made from that one before. Each member took part in making all of
//! those, in the same order, so nothing need be communicated.
//!
//! Making a communicator takes constant time. Its members are looked up only when it is first used.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use tau::__private::adapter;
use tau_model::CommunicatorId;
use tau_system::Fnv;

use crate::abi::abi;
use crate::arguments::{Handle, Handles};
use crate::call::lock;
use crate::ranks::Ranks;
use crate::{library, world};

const WORLD_KEY: u64 = 1;
/// The key that stands for all communicators beyond the limits below.
const OTHERS_KEY: u64 = 2;

/// An [`Origin`] is unique up to this age.
const UNIQUE_AGE: u64 = 32;
/// Later origins are numbered in a cycle of this length, so that a loop that makes and frees
/// communicators uses the same keys again. Whether one has been freed cannot be part of its key,
/// because its members may free it at different times.
const CYCLE: u64 = 1024;
/// The most communicators that a process describes, and the most members that they have in all.
const MAX_DEFINED: usize = 1 << 14;
const MAX_MEMBERS: usize = 1 << 24;

static BY_HANDLE: Mutex<BTreeMap<usize, Arc<Derived>>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub enum Communicator {
    World,
    Derived(Arc<Derived>),
}

pub struct Derived {
    handle: Handle,
    /// What it stands for, if that is not the communicator with this handle.
    name: Option<&'static str>,
    origin: Origin,
    /// How many calls have made a communicator from all of this one.
    children: AtomicU64,
    /// Its copies share these.
    ranks: Arc<OnceLock<Ranks>>,
    /// It is defined at its first recorded use, by when the program may have named it.
    id: OnceLock<CommunicatorId>,
}

/// How a communicator came to be.
#[derive(Clone, Copy, Default)]
struct Origin {
    number: u64,
    /// How many communicators were made before it by its parent, and by that one's ancestors.
    age: u64,
}

impl Origin {
    const WORLD: Self = Self { number: WORLD_KEY, age: 0 };

    fn of_child(self, index: u64) -> Self {
        let (number, age) = (Fnv::of(self.number).wrapping_add(index), self.age + index + 1);
        Self { number: if age <= UNIQUE_AGE { number } else { number % CYCLE }, age }
    }
}

impl Derived {
    fn new(handle: Handle, origin: Origin, ranks: Arc<OnceLock<Ranks>>) -> Self {
        Self { handle, name: None, origin, children: 0.into(), ranks, id: OnceLock::new() }
    }

    #[inline]
    fn ranks(&self) -> &Ranks {
        self.ranks.get_or_init(|| Ranks::of(self.handle))
    }

    fn key(&self) -> u64 {
        Fnv::of(format_args!("{} {}", self.origin.number, self.ranks().hash))
    }

    /// Its number in the recording, which describes each key once.
    #[cold]
    fn define(&self) -> CommunicatorId {
        static DEFINED: Mutex<(BTreeMap<u64, CommunicatorId>, usize)> =
            Mutex::new((BTreeMap::new(), 0));
        let (ranks, key) = (self.ranks(), self.key());
        let name = self.name.map_or_else(|| library::name_of(self.handle), str::to_owned);
        let (ids, listed) = &mut *lock(&DEFINED);
        if !ids.contains_key(&key) && (ids.len() >= MAX_DEFINED || *listed >= MAX_MEMBERS) {
            return *ids.entry(OTHERS_KEY).or_insert_with(|| {
                adapter::warn(
                    "there are too many different communicators: the calls on later ones are \
                     counted, but their waits are not explained",
                );
                adapter::define_communicator(OTHERS_KEY, "other communicators", &[])
            });
        }
        *ids.entry(key).or_insert_with(|| {
            let (id, members) = ranks.define(key, &name);
            *listed += members;
            id
        })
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
        Self::known(comm).or_else(|| register_by_members(Origin::default(), comm))
    }

    /// A copy of `comm` for a window, a file or a persistent collective that all its ranks have just made. Calls on
    /// those have an order of their own, and may come after `comm` has been freed.
    pub fn attached(comm: Handle, name: &'static str) -> Option<Self> {
        let parent = Self::valid(comm)?;
        let (origin, ranks) = (parent.next_origin(), parent.shared_ranks());
        let origin = Origin { number: Fnv::of(format_args!("{} {name}", origin.number)), ..origin };
        let derived = Derived { name: Some(name), ..Derived::new(comm, origin, ranks) };
        derived.ranks();
        Some(Self::Derived(Arc::new(derived)))
    }

    /// A number for it that is the same in all its members.
    pub fn key(&self) -> u64 {
        match self {
            Self::World => WORLD_KEY,
            Self::Derived(derived) => derived.key(),
        }
    }

    fn shared_ranks(&self) -> Arc<OnceLock<Ranks>> {
        static OF_WORLD: OnceLock<Arc<OnceLock<Ranks>>> = OnceLock::new();
        Arc::clone(match self {
            Self::World => OF_WORLD.get_or_init(Arc::default),
            Self::Derived(derived) => &derived.ranks,
        })
    }

    fn origin(&self) -> Origin {
        match self {
            Self::World => Origin::WORLD,
            Self::Derived(derived) => derived.origin,
        }
    }

    /// The origin of the next communicator that all of this one's members make.
    fn next_origin(&self) -> Origin {
        static OF_WORLD: AtomicU64 = AtomicU64::new(0);
        let children = match self {
            Self::World => &OF_WORLD,
            Self::Derived(derived) => &derived.children,
        };
        self.origin().of_child(children.fetch_add(1, Relaxed))
    }

    /// Its number in the recording. At the first call, it must not have been freed.
    #[inline]
    pub fn id(&self) -> CommunicatorId {
        static WORLD: OnceLock<CommunicatorId> = OnceLock::new();
        match self {
            Self::World => *WORLD.get_or_init(|| {
                let members: Vec<_> = (0..world::rank_and_size().1).collect();
                adapter::define_communicator(WORLD_KEY, "MPI_COMM_WORLD", &members)
            }),
            Self::Derived(derived) => *derived.id.get_or_init(|| derived.define()),
        }
    }

    /// The world rank of a peer. Wildcards and `MPI_PROC_NULL` are negative, and have none. If the
    /// communicator has been freed, [`id`](Self::id) must have been called before that.
    #[inline]
    pub fn world_rank(&self, rank: c_int) -> Option<u32> {
        match self {
            Self::World => rank.try_into().ok(),
            Self::Derived(derived) => derived.ranks().peer(rank),
        }
    }

    /// This process's rank, the number of ranks, and for an intercommunicator that of the other group. They decide
    /// which arguments are read, so MPI is asked: `comm` may have been freed and reused unseen.
    pub fn sizes(&self, comm: Handle) -> Option<((u32, u32), Option<u32>)> {
        Some(match self {
            Self::World => (world::rank_and_size(), None),
            Self::Derived(_) if library::is_inter(comm) => {
                (library::rank_and_size(comm)?, Some(library::remote_size(comm)?))
            }
            Self::Derived(_) => (library::rank_and_size(comm)?, None),
        })
    }
}

fn register(handle: Handle, origin: Origin, ranks: Arc<OnceLock<Ranks>>) -> Option<Communicator> {
    (handle.key() != abi().comm_null).then_some(())?;
    let derived = Arc::new(Derived::new(handle, origin, ranks));
    lock(&BY_HANDLE).insert(handle.key(), Arc::clone(&derived));
    Some(Communicator::Derived(derived))
}

/// Registers a communicator that only its own members took part in making. They can agree only on
/// how many with the same parent and members came before.
#[cold]
fn register_by_members(parent: Origin, comm: Handle) -> Option<Communicator> {
    static MADE: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    (comm.key() != abi().comm_null).then_some(())?;
    let ranks = Ranks::of(comm);
    let number = Fnv::of(format_args!("{} {}", parent.number, ranks.hash));
    let index = match &mut *lock(&MADE) {
        made if made.len() >= MAX_DEFINED && !made.contains_key(&number) => 0,
        made => *made.entry(number).and_modify(|count| *count += 1).or_default(),
    };
    register(comm, Origin { number, ..parent }.of_child(index), Arc::new(ranks.into()))
}

/// Records the communicator that all of `parent` has just made, which may be `MPI_COMM_NULL`.
pub fn register_part(parent: Handle, new: Handles) -> Option<()> {
    register(new.get(0)?, Communicator::valid(parent)?.next_origin(), Arc::default()).map(drop)
}

/// The same for one that has the ranks of `parent`.
pub fn register_copy(parent: Handle, new: Handles) -> Option<()> {
    let parent = Communicator::valid(parent)?;
    register(new.get(0)?, parent.next_origin(), parent.shared_ranks()).map(drop)
}

/// Records a communicator that only its own members have made. There is no `parent` where they have
/// different ones.
pub fn register_group(parent: Option<Handle>, new: Handles) -> Option<()> {
    let parent = match parent {
        Some(parent) => Communicator::valid(parent)?.origin(),
        None => Origin::default(),
    };
    register_by_members(parent, new.get(0)?).map(drop)
}

pub fn forget(comm: Handle) {
    lock(&BY_HANDLE).remove(&comm.key());
}
