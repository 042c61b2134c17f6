//! Event definition files.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use tau_model::{Error, Problem, ProblemKind, Result, secrets};

/// The comment that tells our files, whose names have escapes, from TAU's.
const SIGNATURE: &str = "# Written by TAU for Rust";

/// One line of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// The id that its records have.
    pub id: i64,
    /// The timer's group, or `TRACER` for the tracer's own records.
    pub group: String,
    /// -7 for sends, -8 for receives, 1 for counters, and otherwise 0.
    pub tag: i32,
    /// The name, without its quotes.
    pub name: String,
    /// What the parameter is, such as `EntryExit` or `TriggerValue`.
    pub kind: String,
}

/// What the records of a definition say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A timer is entered or left.
    Timer,
    /// A user event has a value.
    Value,
    /// A metric is read.
    Counter,
    /// A message is sent.
    Send,
    /// A message is received.
    Recv,
    /// The tracer begins or ends writing its buffer.
    Flush,
    /// The records that begin and end a thread's trace.
    Marker,
    /// Anything else.
    Unknown,
}

impl Definition {
    /// What its records say.
    pub fn class(&self) -> Class {
        let is = |kind: &str| self.kind.eq_ignore_ascii_case(kind);
        match (self.tag, self.group == "TRACER") {
            (-7, _) => Class::Send,
            (-8, _) => Class::Recv,
            (_, true) if is("EntryExit") => Class::Flush,
            (_, true) => Class::Marker,
            _ if is("EntryExit") => Class::Timer,
            (1, _) if is("TriggerValue") => Class::Counter,
            _ if is("TriggerValue") => Class::Value,
            _ => Class::Unknown,
        }
    }

    /// The name in quotes, on one line.
    pub fn quoted(&self) -> String {
        format!("\"{}\"", self.name.replace('\n', "\\x0a"))
    }

    fn parse(line: &str) -> Option<Self> {
        let (head, rest) = line.split_once('"')?;
        let (name, kind) = rest.rsplit_once('"')?;
        let (id, head) = head.trim().split_once(char::is_whitespace)?;
        let (group, tag) = head.rsplit_once(char::is_whitespace)?;
        let kind = kind.trim();
        let is_word = !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_word.then_some(Self {
            id: id.parse().ok()?,
            group: group.trim().to_owned(),
            tag: tag.parse().ok()?,
            name: name.to_owned(),
            kind: kind.to_owned(),
        })
    }
}

/// The definitions in the order of their lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edf {
    /// The definitions.
    pub definitions: Vec<Definition>,
    /// Whether we wrote it.
    pub ours: bool,
}

impl Edf {
    /// The largest file that is read.
    const MOST_BYTES: u64 = 256 << 20;
    /// How many lines one name may span. TAU writes line breaks in names as they are.
    const MOST_LINES: usize = 64;

    pub(crate) fn read(path: &Path, problems: &mut Vec<Problem>) -> Result<Self> {
        let file = path.metadata().map_err(Error::io(path))?;
        if !file.is_file() || file.len() > Self::MOST_BYTES {
            return Err(Error::new(path, "not a file of event definitions of up to 256 MiB"));
        }
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        let (edf, damage) = Self::parse(&tau_model::input::text(&bytes))
            .ok_or_else(|| Error::new(path, "line 1: expected `N dynamic_trace_events`"))?;
        let damage = damage.map(|cause| format!("{}: {cause}", path.display()));
        problems.extend(damage.map(|text| Problem::new(ProblemKind::Damaged, text)));
        Ok(edf)
    }

    /// The definitions that can be read, and what is wrong with the others.
    fn parse(text: &str) -> Option<(Self, Option<String>)> {
        let lines: Vec<_> = text.lines().flat_map(|line| line.split('\r')).collect();
        let is_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let header = lines.iter().position(|line| !is_comment(line))?;
        let (count, kind) = lines[header].trim().split_once(char::is_whitespace)?;
        let count: usize = count.parse().ok()?;
        kind.trim().eq_ignore_ascii_case("dynamic_trace_events").then_some(())?;
        let ours = lines.iter().any(|line| line.trim() == SIGNATURE);
        let (mut edf, mut damage, mut at) = (Self { ours, ..Self::default() }, None, header + 1);
        while at < lines.len() {
            if is_comment(lines[at]) {
                at += 1;
            } else if let Some((definition, spanned)) = Self::definition_at(&lines[at..]) {
                edf.definitions.push(definition);
                at += spanned;
            } else {
                at += 1;
                damage.get_or_insert(format!("line {at}: expected `ID GROUP TAG \"NAME\" KIND`"));
            }
        }
        let found = edf.definitions.len();
        // In the file of a single process, TAU's count is one too high.
        let short =
            (found + 1 < count).then(|| format!("it ends after {found} of {count} definitions"));
        Some((edf, damage.or(short)))
    }

    /// The definition that `lines` begin with, and how many of them it takes.
    fn definition_at(lines: &[&str]) -> Option<(Definition, usize)> {
        if let Some(definition) = Definition::parse(lines[0]) {
            return Some((definition, 1));
        }
        let following = lines[1..].iter().take(Self::MOST_LINES);
        let spare = following.take_while(|line| Definition::parse(line).is_none());
        let last = spare.enumerate().find(|(_, line)| line.contains('"'))?.0 + 1;
        Some((Definition::parse(&lines[..=last].join("\n"))?, last + 1))
    }

    /// Writes the file.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{} dynamic_trace_events", self.definitions.len())?;
        writeln!(out, "# FunctionId Group Tag \"Name Type\" Parameters")?;
        if self.ours {
            writeln!(out, "{SIGNATURE}")?;
        }
        self.definitions.iter().try_for_each(|definition| {
            let Definition { id, group, tag, kind, .. } = definition;
            writeln!(out, "{id} {group} {tag} {} {kind}", definition.quoted())
        })
    }

    /// Each definition's id and position.
    pub(crate) fn positions(&self) -> impl Iterator<Item = (i64, u32)> + Clone {
        self.definitions.iter().map(|definition| definition.id).zip(0..)
    }

    /// For each definition, the key and value if it is one of the user events named `key | value`
    /// in which TAU stores metadata. Those always include its version.
    pub(crate) fn metadata(&self) -> impl Iterator<Item = Option<(&str, &str)>> {
        let stored =
            !self.ours && self.definitions.iter().any(|d| d.name.starts_with("TAU Version | "));
        self.definitions.iter().map(move |definition| {
            definition
                .name
                .split_once(" | ")
                .filter(|_| stored && definition.class() == Class::Value)
        })
    }

    /// Hides the secrets in the definitions that hold metadata.
    pub(crate) fn hide_secrets(&mut self) {
        let hide = |(key, value)| format!("{key} | {}", secrets::as_read(key, value, None));
        let names: Vec<_> = self.metadata().map(|item| item.map(hide)).collect();
        for (definition, name) in self.definitions.iter_mut().zip(names) {
            name.into_iter().for_each(|name| definition.name = name);
        }
    }
}

/// Unites the files of several processes as `tau_merge` does: events are the same if their names
/// are, are numbered as they first appear, and are listed by their quoted names.
#[derive(Default)]
pub(super) struct Unifier {
    edf: Edf,
    ids: HashMap<(String, String), i64>,
}

impl Unifier {
    /// Returns each id of `edf` with the id that it has from now on.
    pub fn add(&mut self, edf: Edf) -> Vec<(i64, i64)> {
        self.edf.ours |= edf.ours;
        let unify = |definition: Definition| {
            let (own, all) = (definition.id, &mut self.edf.definitions);
            let key = (definition.name.clone(), definition.kind.clone());
            let id = self.ids.entry(key).or_insert_with(|| {
                all.push(Definition { id: all.len() as i64 + 1, ..definition });
                all.len() as i64
            });
            (own, *id)
        };
        edf.definitions.into_iter().map(unify).collect()
    }

    pub fn finish(mut self) -> Edf {
        self.edf.definitions.sort_by_cached_key(|definition| format!("{}\"", definition.name));
        self.edf
    }
}
