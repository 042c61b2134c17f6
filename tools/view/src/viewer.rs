//! Everything that is shown of one run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use tau_model::{Problem, ProblemKind, ProfileReader, runfile};
use tau_trace::Source;

use crate::lines::Lines;
use crate::parts::Parts;
use crate::source::Sources;
use crate::timeline::Timeline;
use crate::{comparison, page, profile, samples, scaling};

/// What to show.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The run; by default the one that the environment names.
    pub run: Option<PathBuf>,
    /// Earlier runs to compare it with.
    pub baselines: Vec<PathBuf>,
    /// Runs of the same problem on other numbers of threads or ranks.
    pub scaling: Vec<PathBuf>,
    /// The number of workers of `run` and then of each of `scaling`. If empty, the runs tell.
    pub workers: Vec<u64>,
    /// The folder with the program's source, or one in its Cargo workspace. By default it is the
    /// current one, if any of its code ran.
    pub workspace: Option<PathBuf>,
    /// Where the indexes of large traces are kept.
    pub cache: Option<PathBuf>,
}

/// A run, ready to be served or written.
pub struct Viewer {
    path: PathBuf,
    title: String,
    parts: Parts,
    problems: Vec<Problem>,
    timeline: Option<Timeline>,
    sources: OnceLock<Option<Sources>>,
    lines: Option<Lines>,
}

impl Viewer {
    /// Reads the run, and indexes its trace if it has one.
    pub fn open(options: &Options) -> Result<Self> {
        let given = options.run.clone().unwrap_or_else(tau_input::default_folder);
        let reader = tau_input::open(Some(&given))?;
        let title = reader.run().id.clone();
        // Later requests must read this same run, even if a newer one has appeared in its folder.
        let is_this_run =
            |folder: &PathBuf| folder.canonicalize().is_ok_and(|it| it.ends_with(&title));
        let own_run = runfile::find_run(&given).filter(is_this_run);
        // If the profile is another tool's, a trace of ours in the same folder does not belong to it.
        let source = tau_trace::find(&tau_input::trace_or_default(
            own_run.as_deref().or(options.run.as_deref()),
        ))
        .filter(|source| own_run.is_some() || !matches!(source, Source::Run(_)));
        let (timeline, mut parts) =
            read(reader, &tau_input::or_default(options.run.as_deref()), source, options)?;
        let mut problems = parts.problems()?;
        let mut lines = None;
        if let Some(run) = own_run.as_ref().filter(|run| tau_samples::find(run).is_some()) {
            let sampled = tau_samples::open(run)?;
            samples::add(&sampled, &mut parts);
            lines = Lines::of(&sampled, options.workspace.as_deref());
            lines.iter().for_each(|lines| parts.json("lines", lines));
            let mut of_samples = sampled.run.problems;
            of_samples.retain(|problem| problems.iter().all(|known| known.text != problem.text));
            problems.append(&mut of_samples);
        }
        let path = own_run.unwrap_or(given);
        if !options.baselines.is_empty() {
            problems.extend(comparison::add(&path, &options.baselines, &mut parts)?);
        }
        if !options.scaling.is_empty() {
            problems.extend(scaling::add(&path, &options.scaling, &options.workers, &mut parts)?);
        }
        parts.set_problems(&problems);
        let sources = match options.workspace.as_ref().map(|folder| Sources::read(folder, &path)) {
            // A program in another language has no Cargo workspace.
            Some(Err(_)) if lines.as_ref().is_some_and(Lines::has_text) => None.into(),
            Some(sources) => Some(sources?).into(),
            None => OnceLock::new(),
        };
        Ok(Self { problems, path, title, parts, timeline, sources, lines })
    }

    /// The run's id.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// What went wrong while the run was recorded or read.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The part with this name, if there is one. Names are looked up, and never used as paths.
    pub fn answer(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.parts.get(name) {
            return Ok(Some(bytes.to_vec()));
        }
        Ok(match name.split_once('/').unwrap_or((name, "")) {
            ("profile" | "memory" | "io", id) if !id.is_empty() => {
                profile::thread(&mut *self.reread()?, id)?.get(name).map(Vec::from)
            }
            ("lines", file) => {
                let text = file.parse().ok().and_then(|file| self.lines.as_ref()?.text(file));
                text.map(|text| serde_json::to_vec(&text)).transpose()?
            }
            ("source", "") => {
                self.sources().map(|s| serde_json::to_vec(&s.program())).transpose()?
            }
            ("source", file) => {
                let text = file.parse().ok().and_then(|file| self.sources()?.text(file));
                text.map(|text| serde_json::to_vec(&text)).transpose()?
            }
            _ => self.timeline.as_ref().map_or(Ok(None), |timeline| timeline.answer(name))?,
        })
    }

    /// Writes the page with all its data, as one file that needs no network. The workspace's text
    /// goes in only `with_source`.
    pub fn write(&self, with_source: bool, out: &mut dyn Write) -> Result<()> {
        let lines = self.lines.as_ref().filter(|lines| with_source && lines.has_text());
        let found = !with_source || lines.is_some() || self.sources().is_some();
        ensure!(found, "none of this run's source is here: name its folder with --workspace");
        let mut more = match profile::is_single(&self.parts) {
            true => Parts::default(),
            false => profile::threads(&mut *self.reread()?)?,
        };
        if let Some(timeline) = &self.timeline {
            timeline.embed(&mut more)?;
        }
        self.sources().inspect(|sources| sources.embed(with_source, &mut more));
        lines.inspect(|lines| lines.embed_text(&mut more));
        let parts: Vec<_> = self.parts.iter().chain(more.iter()).collect();
        Ok(page::write(&self.title, Some(&parts), out)?)
    }

    fn sources(&self) -> Option<&Sources> {
        let here = || Sources::read(Path::new("."), &self.path).ok();
        self.sources.get_or_init(|| here().filter(Sources::ran)).as_ref()
    }

    fn reread(&self) -> tau_model::Result<Box<dyn ProfileReader>> {
        tau_input::open(Some(&self.path))
    }
}

fn read(
    mut reader: Box<dyn ProfileReader>,
    path: &Path,
    source: Option<Source>,
    options: &Options,
) -> Result<(Option<Timeline>, Parts)> {
    let mut read_profile = move || profile::read(&mut *reader, path);
    let open =
        |source: &Source| source.snapshot().and_then(|open| open().map(|trace| (open, trace)));
    let damage = match source.map(|source| (open(&source), source)) {
        Some((Ok(trace), source)) => {
            let (timeline, parts) =
                Timeline::open(source, trace, options.cache.as_deref(), read_profile)?;
            return Ok((Some(timeline), parts));
        }
        // Opening one of our runs fails only if it was not traced. Its damage is in its problems.
        None | Some((Err(_), Source::Run(_))) => None,
        Some((Err(error), _)) => Some(Problem::new(ProblemKind::Damaged, error.to_string())),
    };
    let profile::Overall { mut parts, mut problems, .. } = read_profile()?;
    problems.extend(damage);
    parts.set_problems(&problems);
    Ok((None, parts))
}
