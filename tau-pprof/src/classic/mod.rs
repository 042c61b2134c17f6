//! The `pprof` command. Scripts read its tables, so they are TAU's byte for byte.

mod input;
mod names;
mod number;
mod options;
mod print;
mod sheet;

use std::collections::BTreeSet;
use std::error::Error;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use tau_model::text::TextFiles;
use tau_model::{LocationId, Metric, PROCESSES_WITH_METADATA, ProblemKind, Unit};

use crate::input::{Source, default_folder, refuse_gzip};

use input::{Input, ModelInput, TextInput};
use names::{Names, printable};
use options::Options;
pub use options::pprof_command;
use print::Printer;
use sheet::{Sheet, Summary};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The exit status after an error, or after showing what could be read of damaged files.
const FAILED: u8 = 2;

/// The whole of the command that is called `program`.
pub fn pprof_main(program: &'static str) -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let mut messages = Messages::default();
    if let Err(error) = run(program, &arguments, &mut messages) {
        if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        messages.fail(error);
    }
    for message in &messages.texts {
        let lines: Vec<_> = message.lines().map(|line| printable(line.as_bytes())).collect();
        let text = String::from_utf8_lossy(&lines.join(&b'\n')).into_owned();
        let _ = writeln!(tau_text::Escaping::new(io::stderr()), "{program}: {text}");
    }
    if messages.failed { ExitCode::from(FAILED) } else { ExitCode::SUCCESS }
}

/// What is said on standard error, after the tables so that it is not missed.
#[derive(Default)]
struct Messages {
    texts: Vec<String>,
    failed: bool,
}

impl Messages {
    fn fail(&mut self, cause: impl ToString) {
        self.texts.push(cause.to_string());
        self.failed = true;
    }
}

fn run(program: &'static str, arguments: &[OsString], messages: &mut Messages) -> Result<()> {
    // Google's flags, such as `-http`, would be read as clusters of ours.
    arguments.iter().try_for_each(|argument| refuse_gzip(argument.as_ref()))?;
    let options = options::parse(program, arguments).unwrap_or_else(|error| error.exit());
    let mut out = io::stdout().lock();
    // Scripts get TAU's bytes. A terminal must not obey the direction characters among them.
    match out.is_terminal() {
        true => show(&mut tau_text::Escaping::new(out), &options, messages),
        false => show(&mut out, &options, messages),
    }
}

fn find_source(options: &Options) -> Result<Source> {
    let Some(prefix) = &options.prefix else {
        let folder = options.run.clone().unwrap_or_else(default_folder);
        return Ok(Source::at(&folder)?);
    };
    match TextFiles::with_prefix(prefix)? {
        Some(files) => Ok(Source::Text(files)),
        None if prefix.exists() => Ok(Source::at(prefix)?),
        None => Err(format!("there are no files called {}.N.C.T", prefix.display()).into()),
    }
}

/// The index of the metric to show, which is `usual` unless the options say otherwise. Those that come
/// from sites are in nearly every run, and are not worth a remark.
fn choose_metric(
    metrics: &[Metric],
    (usual, of_sites): (usize, &[usize]),
    options: &Options,
    messages: &mut Messages,
) -> Result<usize> {
    let mut names: Vec<_> = metrics.iter().map(|metric| metric.name.as_str()).collect();
    if let Some(wanted) = &options.metric {
        let found = tau_model::metrics::position(names.iter().copied(), wanted);
        return Ok(
            found.ok_or(format!("no metric {wanted}: this profile has {}", names.join(", ")))?
        );
    }
    if names.is_empty() {
        return Err("this profile has no metric".into());
    }
    let shown = names.remove(usual);
    names.retain(|&name| of_sites.iter().all(|&index| metrics[index].name != name));
    if !names.is_empty() {
        messages.texts.push(format!("this is {shown}; --metric shows {}", names.join(", ")));
    }
    Ok(usual)
}

/// An opened profile, with what the headings say about it.
struct OpenProfile {
    input: Box<dyn Input>,
    is_time: bool,
    /// What follows `Reading Profile files in`.
    origin: String,
    /// The path of a single file that the user named, which is then the table's title.
    single_file: Option<String>,
}

fn shown(path: &Path) -> String {
    let path = path.strip_prefix(".").unwrap_or(path);
    String::from_utf8_lossy(&printable(path.as_os_str().as_encoded_bytes())).into_owned()
}

impl OpenProfile {
    fn open(options: &Options, messages: &mut Messages) -> Result<Self> {
        let mut choose = |metrics: &[Metric], usual, of_sites: &[usize]| {
            choose_metric(metrics, (usual, of_sites), options, messages)
                .map(|m| (m, metrics[m].unit == Unit::Nanoseconds))
        };
        Ok(match find_source(options)? {
            Source::Text(files) => {
                let (metric, is_time) = choose(&files.metrics(), 0, &[])?;
                let prefix = shown(files.prefix(metric));
                let (origin, single_file) =
                    (format!("{prefix}.*"), files.is_single().then_some(prefix));
                Self {
                    input: Box::new(TextInput::new(files, metric, options)),
                    is_time,
                    origin,
                    single_file,
                }
            }
            Source::Model { path, reader } => {
                let run = reader.run();
                let (metric, is_time) = choose(&run.metrics, run.default_metric, &run.site_metrics)
                    .map_err(|why| {
                        match run.expected_nodes > Some(PROCESSES_WITH_METADATA as u32) {
                            true => {
                                format!("{why} in its first {PROCESSES_WITH_METADATA} processes")
                                    .into()
                            }
                            false => why,
                        }
                    })?;
                let input = Box::new(ModelInput::new(reader, metric, options));
                Self { input, is_time, origin: shown(&path), single_file: None }
            }
        })
    }

    fn print_sheet(
        &self,
        printer: &mut Printer,
        sheet: &mut Sheet,
        names: &Names,
    ) -> io::Result<()> {
        let LocationId { node, context, thread } = sheet.location;
        let (title, events_title) = match &self.single_file {
            Some(path) => (path.clone(), format!("USER EVENTS: {path}")),
            None => (
                format!("NODE {node};CONTEXT {context};THREAD {thread}:"),
                format!("USER EVENTS Profile :NODE {node}, CONTEXT {context}, THREAD {thread}"),
            ),
        };
        let mark = if sheet.is_partial { " [PARTIAL]" } else { "" };
        writeln!(printer, "\n{title}{mark}")?;
        printer.timers(&sheet.table, names)?;
        sheet.events.take().map_or(Ok(()), |events| printer.events(&events_title, events))
    }
}

fn show(out: &mut dyn Write, options: &Options, messages: &mut Messages) -> Result<()> {
    let mut profile = OpenProfile::open(options, messages)?;
    let mut printer = Printer::new(out, options, profile.is_time);
    writeln!(printer, "Reading Profile files in {}", profile.origin)?;

    let (mut sheet, mut names) = (Sheet::default(), Names::default());
    let mut summary = Summary::new(options.extremes);
    let mut missing_nodes = BTreeSet::from_iter(&options.nodes);
    let mut is_partial = false;
    while profile.input.next(&mut sheet, &mut names) {
        missing_nodes.remove(&sheet.location.node);
        is_partial |= sheet.is_partial;
        summary.add(&sheet.table, names.len());
        printer.shows_deviations = profile.input.shows_deviations();
        if !options.summary_only && !options.list {
            profile.print_sheet(&mut printer, &mut sheet, &names)?;
        }
    }
    let has_sheets = summary.sheets > 0;
    if options.list {
        let sorted = BTreeSet::from_iter((0..names.len() as u32).map(|id| &names[id]));
        sorted.iter().try_for_each(|name| printer.write_all(&[name, &b"\n"[..]].concat()))?;
    } else if summary.sheets > 1 || (options.summary_only && has_sheets) {
        for (title, table) in summary.tables() {
            let mark = if is_partial { " [PARTIAL]" } else { "" };
            writeln!(printer, "\nFUNCTION SUMMARY ({title}):{mark}")?;
            printer.timers(&table, &names)?;
        }
    }
    printer.flush()?;

    if profile.input.has_sampled_times() {
        let text = "some values are estimates from samples: `tau report` shows which, and how good";
        messages.texts.push(text.to_owned());
    }
    for problem in profile.input.problems() {
        messages.texts.push(problem.to_string());
        messages.failed |= problem.kind == ProblemKind::Damaged;
    }
    missing_nodes
        .iter()
        .for_each(|node| messages.fail(format!("there is no profile of node {node}")));
    if !has_sheets && !messages.failed {
        messages.fail(format!("{}: no thread recorded anything", profile.origin));
    }
    Ok(())
}
