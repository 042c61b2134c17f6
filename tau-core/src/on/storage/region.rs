//! The process's regions: its timers and the names of its user events. Each is made once and is
//! never freed.

use std::fmt::{self, Display};

use tau_model::runfile::layout::{kind, pair, region as layout};
use tau_model::{ProblemKind, READY_SUFFIX, ROOT_NAME, display_with};
use tau_system::Fnv;

pub use super::names::{Function, Name};
use super::process::Process;
use crate::definition::{Kind, Paradigm, Role};
use crate::on::system::cell::{Flag, Link, Word};
use crate::on::system::memory::pieces_of;
use crate::on::system::settings;
use crate::on::system::table::{Key, Table};

/// The name that stands for every new one that is made at run time, once there are too many.
const OTHER_NAMES: &str = "[other names]";
/// The number of regions, and the total length of their names, at which there are too many.
const MAX_REGIONS: u32 = 100_000;
const MAX_NAME_BYTES: u64 = 16 << 20;

static NAME_BYTES: Word = Word::new(0);

/// Identifies the timer of a call that must be ended. It is 0 if there is nothing to end.
pub type Token = u32;

/// What is known about a call site. All the regions that the site makes share it.
pub struct SiteInfo {
    pub kind: Kind,
    pub paradigm: Paradigm,
    pub role: Role,
    /// Whether its groups are selected now, and whether they ever were.
    pub selected: Flag,
    pub was_selected: Flag,
    /// Whether a selection file excludes its only instantiation.
    pub excluded: Flag,
    /// Whether a tool has put it in, and not the programmer.
    pub automatic: Flag,
    /// Whether it times a function of a system library. It then has a region for each native stack.
    pub interposed: bool,
    /// Whether it is an automatic site of this copy of the runtime, and ends its calls with a scope.
    pub may_switch_off: bool,
    /// Whether it is switched off for being called too often, and whether it ever was.
    pub too_hot: Flag,
    pub was_too_hot: Flag,
    /// The counted calls that the looks have seen lately.
    pub recent_calls: Word,
    /// Whether its calls are futures that are always timed: they were marked by hand, or one has been suspended.
    pub polled: Flag,
    pub groups: &'static str,
    /// If it is empty, the regions are named after the enclosing function.
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
}

impl SiteInfo {
    /// Whether it is a function of MPI or of a device's driver, whose own waits and allocations are part of the call.
    #[inline]
    pub fn is_of_library(&self) -> bool {
        self.paradigm == Paradigm::Mpi || self.interposed && self.paradigm == Paradigm::Gpu
    }

    /// A site of the program's own work, with no place in the source.
    pub const fn new(kind: Kind, groups: &'static str, name: &'static str) -> Self {
        Self {
            kind,
            paradigm: Paradigm::User,
            role: Role::Work,
            selected: Flag::new(),
            was_selected: Flag::new(),
            excluded: Flag::new(),
            automatic: Flag::new(),
            interposed: false,
            may_switch_off: false,
            too_hot: Flag::new(),
            was_too_hot: Flag::new(),
            recent_calls: Word::new(0),
            polled: Flag::new(),
            groups: if groups.is_empty() { tau_model::groups::DEFAULT } else { groups },
            name,
            file: "",
            line: 0,
        }
    }

    /// Whether it times the program's calls, and not values, launched tasks, idle time or a system library.
    pub fn times_calls(&self) -> bool {
        self.kind != Kind::Value
            && !self.interposed
            && !matches!(self.role, Role::Task | Role::Idle)
    }
}

/// A timer, or the name of a user event.
pub struct Region {
    /// Its number in the run file.
    pub id: u32,
    pub name: &'static str,
    /// The name that all instantiations of a generic function share.
    pub function: &'static str,
    pub site: &'static SiteInfo,
    /// Whether a selection file excludes it.
    pub excluded: bool,
    /// In a copy of the runtime that forwards its calls, the primary copy's region for the same
    /// timer. That copy may lay regions out differently, so this one only passes the pointer back.
    pub in_primary: Link<Region>,
    /// Indexed by [`Derived`].
    derived: [Link<Region>; 3],
}

/// A region that the runtime makes for a timer of the program's.
#[derive(Clone, Copy)]
pub enum Derived {
    /// The timer of the work that it hands to other threads.
    Task,
    /// The timer of the time that its calls spend in a track's queue.
    Queued,
    /// The user event that holds how long each of its futures was ready to be polled.
    Ready,
}

/// The role keeps the root from being throttled. The run file has the root as plain work.
static ROOT_SITE: SiteInfo = SiteInfo { role: Role::Task, ..SiteInfo::new(Kind::Timer, "", "") };
static CALIBRATION_SITE: SiteInfo = SiteInfo::new(Kind::Timer, "", "");

/// The timer that encloses everything on a thread.
pub static ROOT: Region = Region::new(0, ROOT_NAME, &ROOT_SITE);
/// The timer of placeholder nodes, which are in no tree.
pub static NO_REGION: Region = Region::new(u32::MAX - 1, "", &ROOT_SITE);
/// The timer with which the cost of a probe is measured. It is never in the run file.
pub static CALIBRATION: Region = Region::new(1, "", &CALIBRATION_SITE);

/// Only the holder of the process's lock writes to these tables, but any thread may read them.
/// The first is keyed by a hash of the name, file and line.
static BY_NAME: Table<Region> = Table::new();
static BY_TOKEN: Table<Region> = Table::new();

impl Region {
    const fn new(id: u32, name: &'static str, site: &'static SiteInfo) -> Self {
        Self {
            id,
            name,
            function: name,
            site,
            excluded: false,
            in_primary: Link::none(),
            derived: [const { Link::none() }; 3],
        }
    }

    #[inline]
    pub fn token(&self) -> Token {
        self.id + 1
    }

    pub fn is_task(&self) -> bool {
        self.site.role == Role::Task && self.id != ROOT.id
    }

    /// One of its derived regions, if that has been made.
    #[inline]
    pub fn derived(&self, which: Derived) -> Option<&'static Region> {
        self.derived[which as usize].get()
    }

    /// Makes one of its derived regions.
    pub fn derive(&self, which: Derived, process: &mut Process) -> Option<&'static Region> {
        let SiteInfo { groups, file, line, paradigm, .. } = *self.site;
        let timer = SiteInfo { file, line, ..SiteInfo::new(Kind::Timer, groups, "") };
        let (suffix, site) = match which {
            Derived::Task if self.id == ROOT.id => {
                ("[task]", SiteInfo { role: Role::Task, ..timer })
            }
            Derived::Task => (" [task]", SiteInfo { role: Role::Task, ..timer }),
            Derived::Queued => (" [queued]", SiteInfo { paradigm, role: Role::Idle, ..timer }),
            Derived::Ready => (READY_SUFFIX, SiteInfo::new(Kind::Value, "", "")),
        };
        let stems = match which {
            _ if self.id == ROOT.id => ["", ""],
            Derived::Ready => [self.name, self.name],
            _ => [self.name, self.function],
        };
        let [name, function] = stems.map(|stem| display_with(move |f| write!(f, "{stem}{suffix}")));
        let site = process.arena.keep(site)?;
        self.derived[which as usize].set(intern(process, &name, &function, site));
        self.derived(which)
    }
}

impl Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.site.file {
            "" => write!(f, "`{}`", self.name),
            file => write!(f, "`{}` ({file}:{})", self.name, self.site.line),
        }
    }
}

/// It needs the lock, because a table that is growing can hide an entry from other threads.
pub fn of_token(token: Token, _locked: &Process) -> Option<&'static Region> {
    BY_TOKEN.get(Key::new(token.into()))
}

/// Defines the root as region 0, unless that has been done.
pub fn define_root(process: &mut Process) {
    if process.regions == 0
        && process.define_kept(kind::REGION, [0, 0], [ROOT_NAME, "", "", "DEFAULT"]).is_some()
    {
        process.regions = 1;
    }
}

/// Looks up the region with this name and place. If there is none, returns the key that it would have.
pub fn find(name: &dyn Display, kind: Kind, file: &str, line: u32) -> Result<&'static Region, Key> {
    let is_value = kind == Kind::Value;
    // All values of one name are one event, wherever they are recorded.
    let (file, line) = if is_value { ("", 0) } else { (file, line) };
    let mut key = Fnv::of(format_args!("{name}\0{file}\0{line}{is_value}"));
    while let Some(region) = BY_NAME.get(Key::new(key)) {
        if displays_as(name, region.name)
            && (is_value || (region.site.file, region.site.line) == (file, line))
        {
            return Ok(region);
        }
        key = key.wrapping_add(1);
    }
    Err(Key::new(key))
}

/// Like [`find`], for a name that is made at run time. If there is no region, returns the name to
/// define one under. Such names can come from data, so past a limit all new ones are [`OTHER_NAMES`].
pub fn find_bounded<'a>(
    name: &'a dyn Display,
    kind: Kind,
    file: &str,
    line: u32,
) -> Result<&'static Region, &'a dyn Display> {
    find(name, kind, file, line).or_else(|_| {
        if BY_NAME.length() < MAX_REGIONS && NAME_BYTES.get() < MAX_NAME_BYTES {
            return Err(name);
        }
        find(&OTHER_NAMES, kind, file, line).or(Err(&OTHER_NAMES))
    })
}

fn displays_as(value: &dyn Display, text: &str) -> bool {
    let mut rest = Some(text);
    pieces_of(value, |piece| rest = rest.and_then(|rest| rest.strip_prefix(piece)));
    rest == Some("")
}

/// Defines a region for the calls of an interposed function that have the native stack at the place
/// `stack`. All of the function's regions have one name, and so are one to readers.
pub fn define_for_stack(
    process: &mut Process,
    site: &'static SiteInfo,
    stack: u32,
) -> Option<&'static Region> {
    define_with_body(process, site, stack, 0)
}

/// The same for a call that runs one of the program's functions, whose address is the stack at the place `body`.
pub fn define_with_body(
    process: &mut Process,
    site: &'static SiteInfo,
    stack: u32,
    body: u32,
) -> Option<&'static Region> {
    let region = process.arena.keep(Region::new(process.regions, site.name, site))?;
    let is_value = if site.kind == Kind::Value { layout::VALUE } else { 0 };
    let flags = layout::INTERPOSED | is_value | layout::meaning(site.paradigm, site.role);
    process.define_kept(
        kind::REGION,
        [flags | pair(0, body), pair(0, stack)],
        [site.name, "", "", site.groups],
    )?;
    process.regions += 1;
    BY_TOKEN.insert(Key::new(region.token().into()), region, &mut process.arena).map(|()| region)
}

/// Returns the region with this name at `site`, and defines it first if it is new.
pub fn intern(
    process: &mut Process,
    name: &dyn Display,
    function: &dyn Display,
    site: &'static SiteInfo,
) -> Option<&'static Region> {
    let key = match find(name, site.kind, site.file, site.line) {
        Ok(region) => return Some(region),
        Err(key) => key,
    };
    define_root(process);
    let name = process.arena.text(name)?;
    if name == OTHER_NAMES {
        let text = "too many names were made at run time, so further ones are counted together as";
        process.report(ProblemKind::Note, &format_args!("{text} `{OTHER_NAMES}`"));
    }
    let is_own_function = name == OTHER_NAMES || displays_as(function, name);
    let function = if is_own_function { name } else { process.arena.text(function)? };
    let flags = match site.kind {
        Kind::Timer => 0,
        Kind::Phase | Kind::NumberedPhase => layout::PHASE,
        Kind::Value => layout::VALUE,
    };
    let automatic = if site.automatic.get() { layout::AUTOMATIC } else { 0 };
    let flags = flags | automatic | layout::meaning(site.paradigm, site.role);
    let lists = settings::if_read().and_then(|settings| settings.select_file.as_ref());
    let excluded =
        site.times_calls() && lists.is_some_and(|lists| !lists.allows_routine(&[name, function]));
    let region = Region { function, excluded, ..Region::new(process.regions, name, site) };
    let region = process.arena.keep(region)?;
    let shared_name = if function == name { "" } else { function };
    let strings = [name, shared_name, site.file, site.groups];
    process.define_kept(kind::REGION, [flags, site.line.into()], strings)?;
    process.regions += 1;
    if site.was_too_hot.get() {
        process.define(kind::PARTLY_COUNTED, [region.id.into(), 0], &[])?;
    }
    NAME_BYTES.add(name.len() as u64);
    BY_TOKEN.insert(Key::new(region.token().into()), region, &mut process.arena)?;
    BY_NAME.insert(key, region, &mut process.arena).map(|()| region)
}
