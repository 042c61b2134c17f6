//! Turns the name of an event, in any of its spellings, into what the kernel needs to open it.

use tau_model::metrics::names::{Generic, without_category, without_prefix};

use super::machine::{number, raw_code};
use super::{Attr, Cause, Event, Family, Machine, Pmu, Refusal, kind, papi, top_down};

/// The result of reading a name as one kind of event. It is `None` if the name is of another kind.
type Found = Option<Result<Event, Refusal>>;

impl Event {
    /// The event of this name, in any case and any of the spellings in `docs/counters.md`.
    pub fn named(name: &str, machine: &Machine) -> Result<Self, Refusal> {
        let name = without_category(name.trim());
        let event = match Self::built_in(name, machine) {
            Some(Ok(event)) => event,
            Some(Err(refusal)) => native(name, machine).and_then(Result::ok).ok_or(refusal)?,
            None => native(name, machine).unwrap_or_else(|| Err(unknown(name)))?,
        };
        Ok(Self { is_top_down: top_down::is_top_down(&event.attrs[0], machine), ..event })
    }

    /// Like [`named`](Self::named), but it loads libpfm4 only for a preset that needs it.
    pub(super) fn built_in(name: &str, machine: &Machine) -> Found {
        let name = without_category(name);
        let (base, modifiers) = split_modifiers(name);
        let found = generic(base, machine)
            .or_else(|| preset(base, machine))
            .or_else(|| raw_code(base).map(|code| Ok(raw(code))))
            .or_else(|| without_prefix(base, "mem:").map(breakpoint))
            .or_else(|| of_pmu(base, machine))
            .or_else(|| tracepoint(base, machine))?;
        Some(found.map(|event| event.modified(modifiers)))
    }
}

/// Whether a word is made of the modifiers that are understood.
pub(super) fn is_modifiers(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|letter| "ukhp".contains(letter.to_ascii_lowercase()))
}

/// Splits `cycles:u` or `cpu/event=1/u` into the event and its modifiers.
fn split_modifiers(name: &str) -> (&str, &str) {
    let Some(end) = name.rfind([':', '/']).filter(|&end| is_modifiers(&name[end + 1..])) else {
        return (name, "");
    };
    (name[..=end].trim_end_matches(':'), &name[end + 1..])
}

fn generic(name: &str, machine: &Machine) -> Found {
    let generic = Generic::named(name)?;
    let attr = Attr::new(generic.kind, generic.config);
    if generic.kind == kind::SOFTWARE {
        return Some(Ok(Event::new(generic.name(), Family::Software, attr)));
    }
    let (mut event, cores) = (Event::new(generic.name(), Family::Core, attr), machine.core_pmus());
    if cores.len() > 1 {
        event.attrs = cores.iter().map(|core| on_core(generic, core)).collect();
    }
    Some(Ok(event))
}

/// A generic event for one kind of core of a hybrid CPU. The upper 32 bits of `config` select the
/// core's PMU.
fn on_core(generic: Generic, core: &Pmu) -> Attr {
    Attr::new(generic.kind, generic.config | u64::from(core.kind) << 32)
}

/// Like PAPI, a preset counts user mode unless told otherwise.
fn preset(name: &str, machine: &Machine) -> Found {
    let name = papi::is_preset(name).then(|| name.to_ascii_uppercase())?;
    let is_nowhere = |table: papi::Table| table.names().all(|known| known != name);
    let event = match papi::common().find(|common| common.0 == name) {
        Some((_, event)) => generic(event, machine)?,
        None if papi::Table::installed().is_some_and(is_nowhere) => return None,
        None => from_table(&name, machine).map_err(|refusal| {
            if machine.core_pmus().is_empty() { Refusal::no_pmu() } else { refusal }
        }),
    };
    Some(event.map(|event| Event { name, ..event.modified("u") }))
}

/// A preset as PAPI's table defines it for this CPU.
fn from_table(name: &str, machine: &Machine) -> Result<Event, Refusal> {
    let refuse = |text: String| Refusal::new(Cause::Unsupported, text);
    let definition = papi::definitions()?.into_iter().find(|known| known.name == name);
    let definition = definition.ok_or_else(|| {
        refuse(
            "PAPI does not define it for this CPU. `tau events` shows the presets that it does"
                .into(),
        )
    })?;
    let encode = |&(term, factor): &(&str, f64)| {
        let generic = without_prefix(term, "perf::").and_then(Generic::named);
        let attr = generic.map(|generic| Attr::new(generic.kind, generic.config));
        let attr = attr.or_else(|| Some(native(term, machine)?.ok()?.attrs[0]));
        attr.map(|attr| (attr, factor)).ok_or_else(|| {
            refuse(format!("PAPI counts it with {term}, which this libpfm4 does not know"))
        })
    };
    let terms = definition.terms.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
    let Some((&(first, scale), rest)) = terms.split_first() else {
        return Err(refuse("PAPI's formula for it is not a sum of events".into()));
    };
    Ok(Event { scale, terms: rest.to_vec(), ..Event::new(name.to_owned(), Family::Core, first) })
}

fn raw(code: u64) -> Event {
    Event::new(format!("r{code:x}"), Family::Core, Attr::new(kind::RAW, code))
}

/// Reads what follows `mem:` in `mem:PLACE[/LENGTH][:ACCESS]`.
fn breakpoint(text: &str) -> Result<Event, Refusal> {
    let malformed = || Refusal::unknown("a breakpoint is written mem:PLACE[/LENGTH][:w|rw|x]");
    let (place, access) = text.split_once(':').unwrap_or((text, "rw"));
    // The numbers are the `HW_BREAKPOINT_` constants of `linux/hw_breakpoint.h`.
    let accesses = [("r", 1), ("w", 2), ("rw", 3), ("wr", 3), ("x", 4)];
    let access = accesses.into_iter().find(|known| known.0.eq_ignore_ascii_case(access));
    let (access, bp_type) = access.ok_or_else(malformed)?;
    let (place, length) = match place.split_once('/') {
        Some((place, length)) => (place, Some(number(length).ok_or_else(malformed)?)),
        None => (place, None),
    };
    let (config1, size) =
        number(place).map_or_else(|| symbol(place), |address| Ok((address, 4)))?;
    let config2 = length.unwrap_or(match access {
        "x" if cfg!(target_arch = "aarch64") => 4,
        "x" => size_of::<usize>() as u64,
        _ => size.min(8),
    });
    let attr = Attr { bp_type, config1, config2, ..Attr::new(kind::BREAKPOINT, 0) };
    Ok(Event::new(format!("mem:{text}"), Family::Breakpoint, attr))
}

/// The address and size of a static or function of this program.
fn symbol(name: &str) -> Result<(u64, u64), Refusal> {
    #[cfg(target_os = "linux")]
    let found = super::symbols::find(name);
    #[cfg(not(target_os = "linux"))]
    let found: Option<Vec<(u64, u64)>> = None;
    let text = match found.as_deref() {
        Some(&[only]) => return Ok(only),
        None => "the program has no symbol table. Do not strip it, or give an address".to_owned(),
        Some([]) => format!("the program has no static or function named {name}"),
        Some(all) => format!("the program has {} symbols named {name}. Rename one", all.len()),
    };
    Err(Refusal::new(Cause::Unknown, text))
}

/// Reads `pmu/terms/`, `pmu::event`, or the bare name of an event that a PMU lists.
fn of_pmu(name: &str, machine: &Machine) -> Found {
    let pmus = machine.pmus();
    let find = |name: &str| pmus.iter().find(|pmu| pmu.name.eq_ignore_ascii_case(name));
    let lists = |pmu: &&Pmu, name| pmu.events().iter().any(|e| e.eq_ignore_ascii_case(name));
    let (pmu, terms) = match (name.split_once('/'), name.split_once("::")) {
        (Some((pmu, rest)), _) => match (find(pmu), rest.strip_suffix('/')) {
            (Some(pmu), Some(terms)) => (pmu, terms),
            (_, None) => return Some(Err(Refusal::unknown("expected PMU/TERMS/"))),
            (None, _) if pmu.eq_ignore_ascii_case("cpu") && machine.core_pmus().is_empty() => {
                return Some(Err(Refusal::no_pmu()));
            }
            (None, _) => return Some(Err(Refusal::unknown(format!("no PMU is named {pmu}")))),
        },
        (_, Some((pmu, event))) => (find(pmu).filter(|pmu| lists(pmu, event))?, event),
        _ => (pmus.iter().find(|pmu| lists(pmu, name))?, name),
    };
    if pmu.is_shared() {
        let text = format!("{} counts for a whole socket or device, not for a thread", pmu.name);
        return Some(Err(Refusal::new(Cause::Unsupported, text + ". Use `perf stat -a`")));
    }
    let generic = Generic::named(terms).filter(|g| g.kind != kind::SOFTWARE && pmu.is_core());
    let attr = pmu.encode(terms).or_else(|why| generic.map(|g| on_core(g, pmu)).ok_or(why));
    let given = terms.split(',').find_map(|term| without_prefix(term.trim(), "name="));
    let spelt = || format!("{}/{}/", pmu.name, terms.to_ascii_lowercase());
    let family = match pmu.kind {
        _ if pmu.is_core() => Family::Core,
        kind::SOFTWARE => Family::Software,
        _ => Family::Other,
    };
    let name = given.map_or_else(spelt, str::to_owned);
    let event = |attr| Event { scale: pmu.scale(terms), ..Event::new(name, family, attr) };
    Some(attr.map(event).map_err(Refusal::unknown))
}

fn tracepoint(name: &str, machine: &Machine) -> Found {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    name.split_once(':').filter(|(system, event)| is_word(system) && is_word(event))?;
    let event = |(name, id)| Event::new(name, Family::Tracepoint, Attr::new(kind::TRACEPOINT, id));
    match machine.tracepoint(name) {
        Ok(found) => found.map(event).map(Ok),
        // libpfm4's names look the same but are in capitals, so leave such a name to libpfm4.
        Err(_) if !name.contains(char::is_lowercase) => None,
        Err(refusal) => Some(Err(refusal)),
    }
}

#[cfg(target_os = "linux")]
fn native(name: &str, machine: &Machine) -> Found {
    let attr = super::pfm::Library::get()?.encode(name)?.map_err(Refusal::unknown);
    Some(attr.map(|attr| {
        let family = match attr.kind {
            kind::HARDWARE | kind::HW_CACHE | kind::RAW => Family::Core,
            kind::SOFTWARE => Family::Software,
            kind::TRACEPOINT => Family::Tracepoint,
            pmu if machine.core_pmus().iter().any(|core| core.kind == pmu) => Family::Core,
            _ => Family::Other,
        };
        let has_modes = attr.flags != 0;
        Event { has_modes, ..Event::new(name.to_ascii_uppercase(), family, attr) }
    }))
}

#[cfg(not(target_os = "linux"))]
fn native(_: &str, _: &Machine) -> Found {
    None
}

fn has_libpfm() -> bool {
    #[cfg(target_os = "linux")]
    return super::pfm::Library::get().is_some();
    #[cfg(not(target_os = "linux"))]
    false
}

fn unknown(name: &str) -> Refusal {
    let table = papi::is_preset(name).then(papi::Table::installed).flatten();
    let presets =
        papi::common().map(|it| it.0).chain(table.into_iter().flat_map(papi::Table::names));
    let known = Generic::all().map(Generic::name).chain(presets.map(str::to_owned));
    let distance = |known: &String| tau_system::spelling::distance(known, name);
    let near = known.map(|known| (distance(&known), known)).min().filter(|near| near.0 <= 2);
    Refusal::unknown(match near {
        Some((_, near)) => format!("no event has this name; the nearest is {near}"),
        None if has_libpfm() || !cfg!(target_os = "linux") => "no event has this name".to_owned(),
        None => "no event has this name, and libpfm4 is not installed for native names".to_owned(),
    })
}
