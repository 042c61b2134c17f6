//! Opens an archive as a trace.

mod catalog;
mod clock;
mod definitions;
mod events;
mod local;
mod records;
mod system;
mod table;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tau_model::{Error, Event, EventStream, Metric, Problem, ProblemKind, Result, Run, Trace};

use self::catalog::Catalog;
use self::definitions::Definitions;
use self::events::Decoder;
use self::records::{Contents, Records};
use crate::anchor::Anchor;
use crate::format::{chunk, ours};

/// The usual size of an event in the file: a timestamp, and an entry or exit.
const USUAL_EVENT_BYTES: usize = 12;
/// How much of all event files together is in memory, unless there are very many.
const BUFFERED_BYTES: usize = 16 << 20;

/// The anchor file that `path` names: itself if it ends in `.otf2`, or the one in that folder.
/// Among several, `traces.otf2` or else the first by name is taken.
pub fn find(path: &Path) -> Option<PathBuf> {
    let is_anchor = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("otf2")) && path.is_file()
    };
    [path.to_owned(), path.join("traces.otf2")].into_iter().find(is_anchor).or_else(|| {
        fs::read_dir(path).ok()?.flatten().map(|entry| entry.path()).filter(is_anchor).min()
    })
}

/// Opens the archive whose anchor file, or whose folder, is `path`.
pub fn open(path: &Path) -> Result<Trace> {
    let path = find(path).ok_or_else(|| Error::new(path, "no OTF2 anchor file (*.otf2) here"))?;
    let anchor = read_anchor(&path)?;
    let is_ours = anchor.creator.starts_with(ours::CREATOR);
    let id = if is_ours { anchor.description.clone() } else { folder_name(&path) };
    let mut run = Run::new(id, vec![Metric::time()]);

    let definitions_path = path.with_extension("def");
    let mut definitions = Definitions::default();
    let outcome =
        Records::new(definitions_path.clone(), Contents::Definitions, anchor.definition_chunk)
            .read_all(|id, fields| definitions.add(id, fields));
    let Some(clock) = definitions.clock.filter(|_| !definitions.locations.is_empty()) else {
        return Err(match outcome {
            Ok(()) => Error::new(definitions_path, "defines no clock or no locations"),
            Err(damage) => Error::new(path, format!("its definitions are unusable: {damage}")),
        });
    };
    run.problems.extend(outcome.err());

    let system = system::describe(&definitions, &mut run);
    let catalog = Arc::new(Catalog::new(&definitions, clock, is_ours, &system.ranks, &mut run));
    let file = |id: u64, ending: &str| path.with_extension("").join(format!("{id}.{ending}"));
    let buffer = (BUFFERED_BYTES / run.locations.len().max(1)).min(32 << 10);
    let streams = system.ids.iter().zip(&run.locations).map(|(&id, location)| {
        Box::new(Stream {
            local: Some(file(id, "def"))
                .filter(|path| path.exists())
                .map(|path| Records::new(path, Contents::Definitions, anchor.definition_chunk)),
            records: Records::new(file(id, "evt"), Contents::Events, anchor.event_chunk)
                .buffered(buffer),
            decoder: Decoder::new(Arc::clone(&catalog), location.id.node),
        }) as Box<dyn EventStream>
    });
    let streams = streams.collect();
    let counts = definitions.locations.values().map(|location| location.events);
    Ok(Trace { run, fold_depth: 1, estimated_events: counts.fold(0, u64::saturating_add), streams })
}

fn read_anchor(path: &Path) -> Result<Anchor> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(chunk::SMALLEST as u64).read_to_end(&mut bytes))
        .map_err(Error::io(path))?;
    Anchor::decode(&bytes).map_err(|cause| Error::new(path, cause))
}

fn folder_name(anchor: &Path) -> String {
    let path = anchor.canonicalize().unwrap_or_default();
    path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}

/// The events of one location.
struct Stream {
    /// Its own definitions, until the first read takes them in.
    local: Option<Records>,
    records: Records,
    decoder: Decoder,
}

impl EventStream for Stream {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let Self { local, records, decoder } = self;
        if let Some(local) = local.take() {
            problems.extend(local.read_all(|id, fields| decoder.local.add(id, fields)).err());
        }
        let before = out.len();
        let window = limit.max(16).saturating_mul(USUAL_EVENT_BYTES);
        while out.len() == before && !records.ended() {
            let outcome = records.read(
                window,
                #[inline(always)]
                |id, fields| decoder.add(id, fields, out),
            );
            problems.extend(outcome.err());
        }
        if records.ended() {
            for (family, count) in std::mem::take(&mut decoder.skipped) {
                let text = format!("OTF2 records of {family} are not modelled and were skipped");
                problems.push(Problem { kind: ProblemKind::Lost, text, count });
            }
        }
    }
}
