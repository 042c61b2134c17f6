//! What the kernel publishes about a machine's PMUs and tracepoints.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Attr, Cause, Refusal};

/// Where a machine describes its events.
#[derive(Clone, Debug)]
pub struct Machine {
    root: PathBuf,
}

/// A source of events that has a folder in sysfs.
#[derive(Clone, Debug)]
pub struct Pmu {
    /// Such as `cpu`, `cpu_atom` or `msr`.
    pub name: String,
    /// The [`Attr::kind`] of its events.
    pub kind: u32,
    folder: PathBuf,
}

impl Machine {
    /// This machine.
    pub fn this() -> Self {
        Self::at("/")
    }

    /// The machine whose `sys` and `proc` folders are in `root`.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Its PMUs, by name.
    pub fn pmus(&self) -> Vec<Pmu> {
        let devices = self.root.join("sys/bus/event_source/devices");
        let pmu = |name: String| {
            let folder = devices.join(&name);
            Some(Pmu { kind: line(&folder.join("type"))?.parse().ok()?, name, folder })
        };
        entries(&devices).into_iter().filter_map(pmu).collect()
    }

    /// The PMUs of its cores: none in most virtual machines, and several on a hybrid CPU.
    pub fn core_pmus(&self) -> Vec<Pmu> {
        self.pmus().into_iter().filter(Pmu::is_core).collect()
    }

    /// `kernel.perf_event_paranoid`, which a kernel without perf events lacks.
    pub fn paranoid_level(&self) -> Option<i32> {
        line(&self.root.join("proc/sys/kernel/perf_event_paranoid"))?.parse().ok()
    }

    /// The names of its tracepoints, such as `sched:sched_switch`.
    pub fn tracepoints(&self) -> Result<Vec<String>, Refusal> {
        let (events, mut names) = (self.tracing()?, Vec::new());
        for system in entries(&events) {
            let folder = events.join(&system);
            let found = entries(&folder).into_iter().filter(|e| folder.join(e).join("id").exists());
            names.extend(found.map(|event| format!("{system}:{event}")));
        }
        Ok(names)
    }

    /// The exact name and the number of a tracepoint, if there is such a one.
    pub(super) fn tracepoint(&self, name: &str) -> Result<Option<(String, u64)>, Refusal> {
        let Some((system, event)) = name.split_once(':') else { return Ok(None) };
        let events = self.tracing()?;
        let find = || {
            let system = entry(&events, system)?;
            let event = entry(&events.join(&system), event)?;
            Some((events.join(&system).join(&event).join("id"), format!("{system}:{event}")))
        };
        let Some((path, name)) = find() else { return Ok(None) };
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(unreadable(&events)),
            id => Ok(id.ok().and_then(|id| id.trim().parse().ok()).map(|id| (name, id))),
        }
    }

    fn tracing(&self) -> Result<PathBuf, Refusal> {
        let [usual, old] = ["sys/kernel/tracing/events", "sys/kernel/debug/tracing/events"]
            .map(|folder| self.root.join(folder));
        match fs::read_dir(&usual).map_err(|error| error.kind()) {
            Ok(_) => Ok(usual),
            Err(_) if fs::read_dir(&old).is_ok() => Ok(old),
            Err(ErrorKind::PermissionDenied) => Err(unreadable(&usual)),
            Err(_) => Err(Refusal::new(
                Cause::NoTracefs,
                "tracepoints cannot be looked up, as tracefs is not mounted. As root: mount -t \
                 tracefs tracefs /sys/kernel/tracing",
            )),
        }
    }
}

fn unreadable(folder: &Path) -> Refusal {
    let text = format!(
        "no permission to look tracepoints up in {}. Run as root, or have root run: mount -o \
         remount,mode=755,gid=YOUR_GROUP /sys/kernel/tracing",
        folder.display()
    );
    Refusal::new(Cause::NoPermission, text)
}

impl Pmu {
    /// Whether it is the PMU of a kind of core.
    pub fn is_core(&self) -> bool {
        matches!(self.name.as_str(), "cpu" | "cpum_cf") || self.folder.join("cpus").exists()
    }

    /// Whether it counts for a whole socket or device, and so cannot count for a thread.
    pub fn is_shared(&self) -> bool {
        !self.is_core() && self.folder.join("cpumask").exists()
    }

    /// The names of the events that it lists.
    pub fn events(&self) -> Vec<String> {
        // A file with a dot in its name, such as `energy-pkg.scale`, only describes another event.
        entries(&self.folder.join("events")).into_iter().filter(|e| !e.contains('.')).collect()
    }

    /// The event that terms such as `event=0x3c,edge` or `mem-loads,ldlat=30` describe.
    pub(super) fn encode(&self, terms: &str) -> Result<Attr, String> {
        let (mut attr, events) = (Attr::new(self.kind, 0), self.folder.join("events"));
        for term in terms.split(',').map(str::trim) {
            let listed = entry(&events, term).and_then(|name| line(&events.join(name)));
            // In a listed event, a term that ends in `?` is one that the user has to supply.
            for term in listed.as_deref().unwrap_or(term).split(',').filter(|t| !t.ends_with('?')) {
                self.set(&mut attr, term.trim())?;
            }
        }
        Ok(attr)
    }

    /// What the count of the event with these terms must be multiplied by.
    pub(super) fn scale(&self, terms: &str) -> f64 {
        let events = self.folder.join("events");
        let scale = |term: &str| {
            line(&events.join(entry(&events, &format!("{}.scale", term.trim()))?))?.parse().ok()
        };
        terms.split(',').find_map(scale).unwrap_or(1.0)
    }

    fn set(&self, attr: &mut Attr, term: &str) -> Result<(), String> {
        if let Some(code) = raw_code(term) {
            attr.config = code;
            return Ok(());
        }
        let (key, value) = term.split_once('=').unwrap_or((term, "1"));
        let (key, formats) = (key.trim().to_ascii_lowercase(), self.folder.join("format"));
        let format = match key.as_str() {
            "name" | "period" => return Ok(()),
            "config" | "config1" | "config2" => Some(format!("{key}:0-63")),
            _ => entry(&formats, &key).and_then(|name| line(&formats.join(name))),
        };
        let format = format.ok_or_else(|| {
            let terms = entries(&formats).join(", ");
            format!("{} has no event or term \"{key}\" (its terms: {terms})", self.name)
        })?;
        let value = number(value.trim()).ok_or_else(|| format!("{term} needs a number"))?;
        set_bits(attr, &format, value).ok_or_else(|| format!("{term} does not fit in {format}"))
    }
}

/// Stores a value in the bits that a format such as `config:0-7,32-35` names. Returns `None` if it
/// does not fit.
fn set_bits(attr: &mut Attr, format: &str, mut value: u64) -> Option<()> {
    let (field, ranges) = format.split_once(':')?;
    let field = match field {
        "config" => &mut attr.config,
        "config1" => &mut attr.config1,
        "config2" => &mut attr.config2,
        _ => return None,
    };
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        for bit in first.parse().ok()?..=last.parse().ok()? {
            *field = *field & !1u64.checked_shl(bit)? | (value & 1) << bit;
            value >>= 1;
        }
    }
    (value == 0).then_some(())
}

/// A decimal number, or a hexadecimal one after `0x`.
pub(super) fn number(text: &str) -> Option<u64> {
    let hex = tau_model::metrics::names::without_prefix(text, "0x");
    hex.map_or_else(|| text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
}

/// The code in `r1a8` or `r0x1a8`.
pub(super) fn raw_code(name: &str) -> Option<u64> {
    let digits = name.strip_prefix(['r', 'R'])?;
    u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()
}

fn line(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

fn entries(folder: &Path) -> Vec<String> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = found.filter_map(|e| e.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// Finds a folder's entry by name in any letter case, and returns its exact name.
fn entry(folder: &Path, name: &str) -> Option<String> {
    entries(folder).into_iter().find(|entry| entry.eq_ignore_ascii_case(name))
}
