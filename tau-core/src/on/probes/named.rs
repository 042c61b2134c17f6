//! Timers whose names are made at run time. A region stands for each, with no call site to go through.

use tau_model::secrets;

use super::early::{self, Call};
use super::mode::{self, mode};
use super::selection;
use super::site::Site;
use crate::definition::Definition;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::process::Process;
use crate::on::storage::region::{self, Derived, Region, SiteInfo, Token};

/// The region with this name and the groups and place of `site`.
pub fn at_site(site: &'static SiteInfo, name: &str) -> Option<&'static Region> {
    let name = secrets::hide_in_name(name);
    region::find_bounded(&name, site.kind, site.file, site.line).map_or_else(
        |name| thread::define(|process| region::intern(process, name, name, site))?,
        Some,
    )
}

/// The region with this definition. A new one gets a site of its own, which follows the selection.
pub fn define(definition: &Definition) -> Option<&'static Region> {
    let Definition { kind, name, function, file, line, .. } = *definition;
    let (name, function) = (secrets::hide_in_name(name), secrets::hide_in_name(function));
    let find = || region::find_bounded(&name, kind, file, line);
    find().ok().or_else(|| {
        thread::define(|process| match find() {
            Ok(region) => Some(region),
            Err(name) => {
                let site = add_site(definition, process)?;
                region::intern(process, name, &function, site)
            }
        })?
    })
}

/// Makes a site that follows the selection, but that no probe calls through.
pub fn add_site(definition: &Definition, process: &mut Process) -> Option<&'static SiteInfo> {
    let Definition { kind, groups, file, line, paradigm, role, .. } = *definition;
    let (groups, file) = (process.arena.text(groups)?, process.arena.text(file)?);
    let info = SiteInfo { file, line, paradigm, role, ..SiteInfo::new(kind, groups, "") };
    let site = process.arena.keep(Site::new(info, |_, _| 0))?;
    selection::register(site, process);
    Some(&site.info)
}

/// Makes the site of a library's function, which gets a region for each native stack.
pub fn add_library_site(
    definition: &Definition,
    process: &mut Process,
) -> Option<&'static SiteInfo> {
    let Definition { kind, name, groups, paradigm, role, .. } = *definition;
    let (groups, name) = (process.arena.text(groups)?, process.arena.text(name)?);
    let info = SiteInfo { paradigm, role, interposed: true, ..SiteInfo::new(kind, groups, name) };
    let site = process.arena.keep(Site::new(info, |_, _| 0))?;
    selection::register(site, process);
    Some(&site.info)
}

/// Begins a call of such a function, if it is selected.
pub fn begin_library_call(site: &'static SiteInfo) -> Option<Token> {
    let recorder = RecorderGuard::enter().filter(|_| site.selected.get())?;
    let timer = recorder.native_stack().timer(site);
    drop(recorder);
    timer.map(begin)
}

/// One of the regions that are derived from `timer`.
#[inline]
pub fn derived(timer: &Region, which: Derived) -> Option<&'static Region> {
    timer.derived(which).or_else(|| thread::define(|process| timer.derive(which, process))?)
}

/// Begins a call if the timer is selected. The token ends it.
#[inline]
pub fn begin(region: &'static Region) -> Token {
    if region.site.selected.acquire() { (mode().start)(region) } else { 0 }
}

/// Ends a call that was started by hand.
#[inline]
pub fn stop(region: &Region) {
    // The start of an excluded call opened nothing, so its stop must close nothing.
    if !region.excluded {
        mode::end(region.token());
    }
}

/// Begins those of this thread's remembered calls whose timers are now selected.
pub fn begin_early_calls() {
    early::replace_each(|call| {
        let token = match call {
            Call::AtSite(describe) => describe().site.begin(describe),
            Call::Scope(region) => begin(region),
            Call::ByHand(region) if region.site.selected.acquire() => {
                begin(region);
                return None;
            }
            Call::ByHand(_) | Call::Timed(_) => 0,
        };
        Some(if token == 0 { call } else { Call::Timed(token) })
    });
}
