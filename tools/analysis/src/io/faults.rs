//! The usual faults of I/O, in sentences.

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::io::{self, FileKind, IoInterface, IoOperation};
use tau_model::{RegionId, Run};
use tau_text::{brief, bytes, count, percent, plural, time};

use super::{Calls, Figures, Key, Users};
use crate::{Named, rank_by, share};

/// A fault is named if its calls take this share of the wall time, and at most so many faults are.
const NOTABLE: f64 = 0.01;
const MAX_FAULTS: usize = 8;

/// Something that could be done with fewer or cheaper calls.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fault {
    /// Its kind.
    pub kind: FaultKind,
    /// The function that makes the calls, at their line if that is known.
    pub function: Named,
    /// The file on which most of them are made.
    pub uses: String,
    /// Their time.
    pub time: f64,
    /// The fault and its remedy, in complete sentences.
    pub text: String,
    /// The sums over the calls.
    #[serde(skip)]
    pub calls: Calls,
    /// Whether they write.
    #[serde(skip)]
    pub is_write: bool,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// Many system calls each move a few bytes.
    TinyCalls,
    /// A file is synced after nearly every write.
    FrequentSyncs,
    /// One file is opened again and again.
    RepeatedOpens,
    /// One rank reads or writes for all.
    OneRank,
}

pub(super) fn find(users: &Users, run: &Run, wall: f64) -> Vec<Fault> {
    let mut files = BTreeMap::<&io::File, Figures>::new();
    users
        .calls
        .iter()
        .for_each(|(key, &calls)| key.add_to(files.entry(&key.file).or_default(), calls));

    // One line's calls are taken together, over all the files on which they look wrong.
    let mut suspects =
        BTreeMap::<(FaultKind, RegionId, u32, IoOperation), Vec<(&Key, Calls)>>::new();
    for (key, &calls) in &users.calls {
        if let Some(kind) = suspicion(key, &calls, &files[&*key.file]) {
            suspects
                .entry((kind, key.caller, key.line, key.operation))
                .or_default()
                .push((key, calls));
        }
    }
    let of_line = |((kind, ..), mut parts): ((FaultKind, _, _, _), Vec<(&Key, Calls)>)| {
        rank_by(&mut parts, |part| part.1.time);
        describe(kind, &parts, &files, run)
    };
    let mut faults = Vec::from_iter(suspects.into_iter().filter_map(of_line));
    faults.extend(
        [IoOperation::Write, IoOperation::Read]
            .into_iter()
            .filter_map(|it| one_rank(users, it, run)),
    );
    faults.retain(|fault| fault.time >= NOTABLE * wall);
    rank_by(&mut faults, |fault| fault.time);
    faults.truncate(MAX_FAULTS);
    faults
}

/// What these calls may be guilty of, given all calls on their file.
fn suspicion(key: &Key, calls: &Calls, on_file: &Figures) -> Option<FaultKind> {
    let is_found = |kind, is_it: bool| is_it.then_some(kind);
    let stands_for_one = !key.file.name.ends_with("/*") && key.file.name.starts_with('/');
    match (key.operation, key.file.kind) {
        (_, FileKind::Other) => None,
        (IoOperation::Read | IoOperation::Write, kind) => {
            // A peer decides the size of a message, and the size of a small file decides that of its reads.
            let is_message =
                kind == FileKind::Socket || kind.is_stream() && key.operation == IoOperation::Read;
            let succeeded = calls.calls.saturating_sub(calls.failed);
            let is_many = succeeded / on_file.open.calls.max(1) >= 20 && calls.bytes > 0;
            is_found(
                FaultKind::TinyCalls,
                is_many && calls.mean_size() < if is_message { 4.0 } else { 256.0 },
            )
        }
        (IoOperation::Sync, _) => {
            let per_sync = |amount: u64| share(amount as f64, on_file.sync.calls as f64);
            let is_little =
                per_sync(on_file.write.calls) <= 2.0 || per_sync(on_file.write.bytes) < 65536.0;
            is_found(FaultKind::FrequentSyncs, is_little && on_file.write.calls > 0)
        }
        (IoOperation::Open, _) => {
            is_found(FaultKind::RepeatedOpens, stands_for_one && calls.calls >= 200)
        }
        _ => None,
    }
}

fn at(function: &Named) -> String {
    match function.place() {
        place if place.is_empty() => brief(&function.name).to_string(),
        place => format!("{} ({place})", brief(&function.name)),
    }
}

/// `parts` are the suspect calls of one line, the longest first.
fn describe(
    kind: FaultKind,
    parts: &[(&Key, Calls)],
    files: &BTreeMap<&io::File, Figures>,
    run: &Run,
) -> Option<Fault> {
    let (key, mut all) = (parts.first()?.0, Calls::default());
    parts.iter().for_each(|part| all += part.1);
    let (function, calls, took) = (key.place(run), count(all.calls), time(all.time));
    let (who, name) = (at(&function), &key.file.name);
    let file = match parts.len() - 1 {
        0 if key.file.kind.is_stream() && !name.starts_with('/') => format!("a {name}"),
        0 => name.clone(),
        more => format!("{name} and {}", plural(more as u64, "more file")),
    };
    let text = match kind {
        FaultKind::TinyCalls if all.calls >= 1000 => {
            let (is_write, mean) = (key.operation == IoOperation::Write, bytes(all.mean_size()));
            let remedy = match (key.interface, function.file.ends_with(".rs")) {
                (IoInterface::Stdio, _) => {
                    "Flush less often, or give the stream a buffer with `setvbuf`."
                }
                (IoInterface::MpiIndependent, _) => "Gather them into larger or collective calls.",
                (IoInterface::Posix, true) if is_write => "Put a `BufWriter` around it.",
                (IoInterface::Posix, true) => "Put a `BufReader` around it.",
                _ => "Gather them in a buffer.",
            };
            let (verb, to) = if is_write { ("writes", "to") } else { ("reads", "from") };
            format!(
                "Tiny calls: {who} makes {calls} {verb} of {mean} on average {to} {file}, which take {took}. {remedy}"
            )
        }
        FaultKind::FrequentSyncs if all.calls >= 20 => {
            let on_file = &files[&*key.file];
            let each = bytes(share(on_file.write.bytes as f64, on_file.sync.calls as f64));
            format!(
                "Frequent syncs: {who} syncs {file} {calls} times, once for every {each} written, which takes {took}. \
                 Sync once for a batch of records."
            )
        }
        FaultKind::RepeatedOpens => {
            format!(
                "Repeated opens: {who} opens {file} {calls} times, which takes {took}. Keep it open."
            )
        }
        _ => return None,
    };
    let is_write = key.operation == IoOperation::Write;
    Some(Fault { kind, function, uses: name.clone(), time: all.time, text, calls: all, is_write })
}

fn one_rank(users: &Users, operation: IoOperation, run: &Run) -> Option<Fault> {
    let (&node, figures) =
        users.ranks.iter().max_by_key(|(_, figures)| figures[operation].bytes)?;
    let all: f64 = users.ranks.values().map(|figures| figures[operation].bytes as f64).sum();
    let (own, (_, key)) = (figures[operation], users.largest.get(&(node, operation))?);
    let part = share(own.bytes as f64, all);
    (users.ranks.len() > 1 && part >= 0.9 && own.bytes >= 1 << 20).then_some(())?;
    let (verb, syncs) = if operation == IoOperation::Write {
        ("writes", figures.sync.time)
    } else {
        ("reads", 0.0)
    };
    let (function, took) = (key.place(run), own.time + syncs);
    let text = format!(
        "One rank: rank {node} of {} {verb} {} of all bytes ({}), which takes {}. Most are of {} in {}. Let each rank \
         do its own part, as with MPI-IO's collective calls.",
        users.ranks.len(),
        percent(part),
        bytes(own.bytes as f64),
        time(took),
        key.file.name,
        at(&function)
    );
    Some(Fault {
        kind: FaultKind::OneRank,
        function,
        uses: key.file.name.clone(),
        time: took,
        text,
        calls: own,
        is_write: operation == IoOperation::Write,
    })
}
