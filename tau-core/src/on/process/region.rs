//! The process's timers and names of user events, each made once and kept for ever.

use std::fmt::{self, Display};

use tau_model::runfile::layout::{kind, region as layout};
use tau_model::{READY_SUFFIX, ROOT_NAME};
use tau_system::Fnv;

use super::names::{Function, Name};
use super::{Process, settings, with};
use crate::on::base::cell::{Flag, Link};
use crate::on::base::table::{Key, Table};
use crate::on::probe::fast::Token;
use crate::on::probe::site::{Describe, Description, Kind, Site};
use crate::on::record::thread::Quiet;

/// A timer, or the name of a user event.
pub struct Region {
    /// Its number in the run file.
    pub id: u32,
    pub name: &'static str,
    pub function: &'static str,
    pub site: &'static Site,
    /// Whether a selection file excludes it.
    pub excluded: bool,
    /// Whether some thread has throttled it.
    pub throttled: Flag,
    /// The timer of the work that it launches.
    task: Link<Region>,
    /// The user event of its futures' ready time.
    ready: Link<Region>,
}

static ROOT_SITE: Site = Site::new("", "", 4, "", 0);
static PLAIN_SITE: Site = Site::new("", "", 0, "", 0);

/// The timer that encloses everything on a thread.
pub static ROOT: Region = Region::new(0, ROOT_NAME, &ROOT_SITE);
/// The timer of nodes that are in no tree.
pub static NOWHERE: Region = Region::new(u32::MAX - 1, "", &ROOT_SITE);
/// The timer that the cost of a probe is measured with. It is never in the run file.
pub static PRACTICE: Region = Region::new(1, "", &PLAIN_SITE);

/// Regions by the address of a function that describes them, by a hash of a description, and by a
/// hash of name and place. The lock's holder writes to these; anybody reads them.
static BY_KEY: Table<Region> = Table::new();
static BY_NAME: Table<Region> = Table::new();
static BY_TOKEN: Table<Region> = Table::new();

impl Region {
    const fn new(id: u32, name: &'static str, site: &'static Site) -> Self {
        let (throttled, task, ready) = (Flag::new(), Link::none(), Link::none());
        Self { id, name, function: name, site, excluded: false, throttled, task, ready }
    }

    #[inline]
    pub fn token(&self) -> Token {
        self.id + 1
    }

    pub fn is_task(&self) -> bool {
        self.site.kind == Kind::Task && self.id != ROOT.id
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

pub fn of_token(token: Token) -> Option<&'static Region> {
    with(|_| BY_TOKEN.get(Key::new(token.into())))?
}

/// The region of one instantiation of a site.
#[inline]
pub fn described_by(describe: Describe) -> Option<&'static Region> {
    let key = Key::new(describe as usize as u64);
    BY_KEY.get(key).or_else(|| first_description(key, describe()))
}

#[cold]
fn first_description(key: Key, description: Description) -> Option<&'static Region> {
    let Description { site, closure, compute_name } = description;
    let _quiet = if compute_name.is_some() { Quiet::begin() } else { Quiet::counting_probes() };
    // One instantiation can have a copy in each crate that uses it; its name is computed once.
    let instantiation = Key::new(Fnv::of(format_args!("{site:p}{closure}")));
    let computed = compute_name.filter(|_| BY_KEY.get(instantiation).is_none()).map(|compute| {
        let mut name = String::new();
        let _ = compute(&mut name);
        name
    });
    let closure = if site.kind == Kind::Value { "" } else { closure };
    let (name, function) =
        (Name { given: site.name, closure }, Function { given: site.name, closure });
    with(|process| {
        let region = match (BY_KEY.get(instantiation), &computed) {
            (Some(region), _) => region,
            (None, Some(name)) => intern(process, name, &function, site)?,
            (None, None) => intern(process, &name, &function, site)?,
        };
        if region.excluded && region.name == region.function {
            site.excluded.set(true);
            process.sites.arm(site);
        }
        for key in [key, instantiation].into_iter().filter(|&key| BY_KEY.get(key).is_none()) {
            BY_KEY.insert(key, region, &mut process.arena)?;
        }
        Some(region)
    })?
}

/// The region with a name that was made at run time, and the groups and place of `site`.
pub fn named_at(site: &'static Site, name: &str) -> Option<&'static Region> {
    let known = find(&name, site.kind, site.file, site.line).ok();
    known.or_else(|| with(|process| intern(process, &name, &name, site))?)
}

/// A region that has a site of its own.
pub fn define(
    name: &str,
    function: &str,
    groups: &str,
    (file, line): (&str, u32),
    kind: u8,
) -> Option<&'static Region> {
    let known = find(&name, Site::new("", "", kind, "", 0).kind, file, line).ok();
    known.or_else(|| {
        with(|process| {
            let (groups, file) = (process.arena.text(groups)?, process.arena.text(file)?);
            let site = process.arena.keep(Site::new(groups, "", kind, file, line))?;
            intern(process, &name, &function, site)
        })?
    })
}

/// One iteration of a numbered phase.
pub fn numbered(phase: &Region, iteration: u64) -> Option<&'static Region> {
    let name = tau_model::display_with(|f| write!(f, "{} [{iteration}]", phase.name));
    with(|process| intern(process, &name, &phase.function, phase.site))?
}

/// The timer of the work that `launcher` hands to other threads.
pub fn task_of(launcher: &'static Region) -> Option<&'static Region> {
    let task = launcher.task.get().or_else(|| {
        with(|process| {
            let Site { groups, file, line, .. } = *launcher.site;
            let site = process.arena.keep(Site::new(groups, "", 4, file, line))?;
            let task = if launcher.id == ROOT.id {
                intern(process, &"[task]", &"[task]", site)
            } else {
                let name = tau_model::display_with(|f| write!(f, "{} [task]", launcher.name));
                intern(process, &name, &format_args!("{} [task]", launcher.function), site)
            };
            launcher.task.set(task);
            task
        })?
    });
    task.filter(|_| super::is_recording())
}

/// The user event that holds how long each call of an async `timer` was ready.
pub fn ready_of(timer: &Region) -> Option<&'static Region> {
    static SITE: Site = Site::new("", "", 3, "", 0);
    timer.ready.get().or_else(|| {
        let name = tau_model::display_with(|f| write!(f, "{}{READY_SUFFIX}", timer.name));
        timer.ready.set(with(|process| intern(process, &name, &name, &SITE))?);
        timer.ready.get()
    })
}

/// Makes the root the first region, unless it is there.
pub fn define_root(process: &mut Process) {
    if process.regions == 0
        && process.define_kept(kind::REGION, [0, 0], [ROOT_NAME, "", "", "DEFAULT"]).is_some()
    {
        process.regions = 1;
    }
}

/// The region with this name and place, or else the key under which it belongs.
fn find(name: &dyn Display, kind: Kind, file: &str, line: u32) -> Result<&'static Region, Key> {
    let is_value = kind == Kind::Value;
    // All values of one name are one event, wherever they are recorded.
    let (file, line) = if is_value { ("", 0) } else { (file, line) };
    let hash = Fnv::of(format_args!("{name}\0{file}\0{line}{is_value}"));
    let mut key = hash;
    while let Some(region) = BY_NAME.get(Key::new(key)) {
        if shows(name, region.name)
            && (is_value || (region.site.file, region.site.line) == (file, line))
        {
            return Ok(region);
        }
        key = key.wrapping_add(1);
    }
    Err(Key::new(key))
}

/// Whether `value` is formatted as `text`.
fn shows(value: &dyn Display, text: &str) -> bool {
    let mut rest = Some(text);
    crate::on::base::memory::pieces_of(value, |piece| {
        rest = rest.and_then(|r| r.strip_prefix(piece))
    });
    rest == Some("")
}

fn intern(
    process: &mut Process,
    name: &dyn Display,
    function: &dyn Display,
    site: &'static Site,
) -> Option<&'static Region> {
    let key = match find(name, site.kind, site.file, site.line) {
        Ok(region) => return Some(region),
        Err(key) => key,
    };
    define_root(process);
    let name = process.arena.text(name)?;
    let function = if shows(function, name) { name } else { process.arena.text(function)? };
    let flags = match site.kind {
        Kind::Timer => 0,
        Kind::Phase | Kind::NumberedPhase => layout::PHASE,
        Kind::Value => layout::VALUE,
        Kind::Task => layout::TASK,
        Kind::Idle => layout::IDLE,
    };
    let lists = settings::if_read().and_then(|settings| settings.select_file.as_ref());
    let lists = lists.filter(|_| flags & !layout::PHASE == 0);
    let excluded = lists.is_some_and(|lists| !lists.allows_routine(&[name, function]));
    let region = Region { function, excluded, ..Region::new(process.regions, name, site) };
    let region = process.arena.keep(region)?;
    let shared_name = if function == name { "" } else { function };
    let strings = [name, shared_name, site.file, site.groups];
    process.define_kept(kind::REGION, [flags, site.line.into()], strings)?;
    process.regions += 1;
    BY_TOKEN.insert(Key::new(region.token().into()), region, &mut process.arena)?;
    BY_NAME.insert(key, region, &mut process.arena).map(|()| region)
}
