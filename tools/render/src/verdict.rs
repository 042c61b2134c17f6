//! A run's summary, as text and as Markdown.

use std::io::{self, Write};

use tau_analysis::Overhead;
use tau_analysis::verdict::{Advice, Efficiency, Part, Verdict};
use tau_analysis::{Activity, MetricInfo};
use tau_text::{Column, Table, brief, bytes, count, line, percent, plural, safe, time};

use crate::report::quoted;

/// Sentences are wrapped at this many columns, or fewer in a narrow terminal.
const TEXT_WIDTH: usize = 100;

/// The length of the bar for all of the wall time.
const BAR_LENGTH: f64 = 30.0;

/// Smaller parts of the wall time are not listed.
const SMALLEST_PART: f64 = 0.005;

/// A suggested command holds at most this many characters of a name.
const WORD_LENGTH: usize = 1000;

/// Writes the summary for a terminal. `run` is the path that suggested commands need, if any.
pub fn write_text(
    verdict: &Verdict,
    run: Option<&str>,
    out: &mut dyn Write,
    width: Option<usize>,
) -> io::Result<()> {
    let columns = width.unwrap_or(TEXT_WIDTH).min(TEXT_WIDTH);
    let with_run =
        |command: String| run.map_or(command.clone(), |run| format!("{command} {}", quoted(run)));
    if let Some(ending) = &verdict.ending {
        wrap(out, &ending.text, 0, columns)?;
        ending.details.iter().try_for_each(|detail| wrap(out, detail, 2, columns))?;
        line(out, &format!("  Evidence: {}", with_run("tau stacks".to_owned())))?;
        writeln!(out)?;
    }
    wrap(out, &format!("{}: {}", title(verdict), facts(verdict)), 0, columns)?;
    writeln!(out)?;
    for (advice, number) in verdict.advice.iter().zip(1..) {
        line(out, &format!("{number}. {}", heading(verdict, advice)))?;
        if !advice.function.file.is_empty() {
            line(
                out,
                &format!("   {}  {}", brief(&advice.function.name), advice.function.place()),
            )?;
        }
        wrap(out, &advice.text, 3, columns)?;
        line(out, &format!("   Evidence: {}", with_run(command(advice))))?;
    }
    verdict.no_advice.iter().try_for_each(|text| wrap(out, text, 0, columns))?;
    if !verdict.time.is_empty() {
        writeln!(out, "\n{}:", title_of_parts(verdict))?;
    }
    let longest = parts(verdict).map(|part| part.used_for.title().len()).max().unwrap_or(0);
    for part in parts(verdict) {
        let bar = "█".repeat((part.share * BAR_LENGTH).round() as usize);
        let (title, share, time) = (part.used_for.title(), percent(part.share), time(part.time));
        line(out, format!("  {title:longest$}  {share:>6}  {time:>7}  {bar}").trim_end())?;
    }
    if !verdict.efficiencies.is_empty() {
        writeln!(out, "\nEfficiency, each the product of those below it:")?;
    }
    for Efficiency { name, depth, value } in &verdict.efficiencies {
        writeln!(out, "  {value:.2}  {}{name}", "  ".repeat(*depth))?;
    }
    if !verdict.functions.is_empty() {
        writeln!(out)?;
        ranking(verdict).write(out, width)?;
    }
    writeln!(out)?;
    verdict.notes.iter().try_for_each(|note| wrap(out, note, 0, columns))?;
    let more = ["tau report", "tau view"].map(|command| with_run(command.to_owned()));
    line(out, &format!("More: {}", more.join("  |  ")))
}

/// Writes the summary as Markdown, to be passed on.
pub fn write_markdown(verdict: &Verdict, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## {}\n", escaped(title(verdict)))?;
    if let Some(ending) = &verdict.ending {
        writeln!(out, "**{}**\n", sentences(&ending.text))?;
        ending.details.iter().try_for_each(|detail| writeln!(out, "- {}", escaped(detail)))?;
        writeln!(out, "- Evidence: `tau stacks`\n")?;
    }
    writeln!(out, "{}.\n\n### What to fix\n", escaped(&facts(verdict)))?;
    for (advice, number) in verdict.advice.iter().zip(1..) {
        let [name, place] = [&*brief(&advice.function.name), &advice.function.place()].map(code);
        let at = if advice.function.file.is_empty() {
            String::new()
        } else {
            format!(" in {name} at {place}")
        };
        writeln!(out, "{number}. **{}**{at}.", heading(verdict, advice))?;
        writeln!(out, "   {}\n   Evidence: {}", sentences(&advice.text), code(&command(advice)))?;
    }
    verdict.no_advice.iter().try_for_each(|text| writeln!(out, "{}", sentences(text)))?;
    if !verdict.time.is_empty() {
        writeln!(
            out,
            "\n### {}\n\n| use | share | time |\n|---|--:|--:|",
            title_of_parts(verdict)
        )?;
    }
    for part in parts(verdict) {
        writeln!(
            out,
            "| {} | {} | {} |",
            part.used_for.title(),
            percent(part.share),
            time(part.time)
        )?;
    }
    if !verdict.efficiencies.is_empty() {
        writeln!(out, "\n### Efficiency\n")?;
    }
    for Efficiency { name, depth, value } in &verdict.efficiencies {
        writeln!(out, "{}- {name}: {value:.2}", "  ".repeat(*depth))?;
    }
    if !verdict.functions.is_empty() {
        let values = escaped(title_of_values(verdict));
        writeln!(
            out,
            "\n### Largest functions\n\n| share | {values} | function | place |\n|--:|--:|---|---|"
        )?;
    }
    for it in &verdict.functions {
        let [name, place] = [&*brief(&it.function.name), &it.function.place()].map(escaped);
        let waiting = if it.activity == Activity::Waiting { " (waiting)" } else { "" };
        writeln!(
            out,
            "| {} | {} | {name}{waiting} | {place} |",
            percent(it.share),
            verdict.metric.show(it.value)
        )?;
    }
    verdict.notes.iter().try_for_each(|note| writeln!(out, "\n{}", sentences(note)))
}

fn title(verdict: &Verdict) -> &str {
    if verdict.program.is_empty() { &verdict.run } else { &verdict.program }
}

/// The run's size, as in `1.20 s wall, 4 threads, peak memory 36.0 MiB`.
fn facts(verdict: &Verdict) -> String {
    let Verdict { rank_count: ranks, process_count: processes, thread_count: threads, .. } =
        *verdict;
    let each = if processes > 1 { " in one process" } else { "" };
    let facts = [
        verdict.wall.map(|wall| format!("{} wall", time(wall))),
        (ranks > 1).then(|| plural(ranks, "rank")),
        (processes > ranks).then(|| plural(processes, "process")),
        (threads > processes || processes == 1).then(|| plural(threads, "thread")),
        verdict.peak_memory.map(|peak| format!("peak memory {}{each}", bytes(peak))),
        verdict.overhead.map(overhead),
    ];
    Vec::from_iter(facts.into_iter().flatten()).join(", ")
}

/// What recording has cost, with its uncertainty if that is a point or more.
pub(crate) fn overhead(Overhead { share, uncertainty, .. }: Overhead) -> String {
    match (share, uncertainty) {
        (..0.001, _) => "overhead under 0.1%".to_owned(),
        (_, ..0.01) => format!("overhead about {}", percent(share)),
        _ => format!("overhead about {:.0}% ± {:.0}", 100.0 * share, 100.0 * uncertainty),
    }
}

/// The kind of some advice, and what it could save.
fn heading(verdict: &Verdict, advice: &Advice) -> String {
    format!("{}: {}", advice.kind.title(), saving(&verdict.metric, advice))
}

/// What some advice could save, in words.
pub fn saving(metric: &MetricInfo, advice: &Advice) -> String {
    format!("could save up to {} ({:.0}%)", metric.show(advice.saving), 100.0 * advice.share)
}

fn command(advice: &Advice) -> String {
    // Long names can differ only at their ends, so only an absurd one is cut.
    let word = |word: &String| quoted(&String::from_iter(word.chars().take(WORD_LENGTH)));
    Vec::from_iter(advice.evidence.iter().map(word)).join(" ")
}

/// The title of the parts of the wall time.
pub fn title_of_parts(verdict: &Verdict) -> String {
    let workers = match verdict.worker_count {
        ..=1 => return "Where the wall time went".to_owned(),
        workers if workers == verdict.rank_count => plural(workers, "rank"),
        workers => plural(workers, "working thread"),
    };
    format!("Where the wall time went, in the mean of {workers}")
}

/// The parts of the wall time that are large enough to list.
pub fn parts(verdict: &Verdict) -> impl Iterator<Item = &Part> {
    verdict.time.iter().filter(|part| part.share >= SMALLEST_PART)
}

fn title_of_values(verdict: &Verdict) -> &str {
    match (&*verdict.metric.name, verdict.worker_count) {
        ("TIME", ..=1) => "time",
        ("TIME", _) => "summed time",
        (name, _) => name,
    }
}

fn ranking(verdict: &Verdict) -> Table {
    let figures = ["share", title_of_values(verdict), "calls"].map(Column::figure);
    let title =
        if verdict.time.is_empty() { "function" } else { "function, with its library calls" };
    let names = [Column::name(title), Column::name("place"), Column::text("")];
    let mut table = Table::new(figures.into_iter().chain(names));
    for it in &verdict.functions {
        table.row([
            percent(it.share),
            verdict.metric.show(it.value),
            it.calls.map(count).unwrap_or_default(),
            brief(&it.function.name).into_owned(),
            it.function.place(),
            if it.activity == Activity::Waiting { "waiting" } else { "" }.to_owned(),
        ]);
    }
    table
}

/// Writes indented sentences in lines of at most `columns`, unless a word is longer.
fn wrap(out: &mut dyn Write, text: &str, indent: usize, columns: usize) -> io::Result<()> {
    let mut current = String::new();
    for word in safe(text).split(' ') {
        if !current.is_empty() && indent + current.chars().count() + word.chars().count() >= columns
        {
            writeln!(out, "{:indent$}{}", "", std::mem::take(&mut current))?;
        }
        current.extend([if current.is_empty() { "" } else { " " }, word]);
    }
    writeln!(out, "{:indent$}{current}", "")
}

/// Text that Markdown shows as it is.
fn escaped(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>|&~#@$!".contains(c).then_some('\\').into_iter().chain([c]);
    safe(text).chars().flat_map(escape).collect()
}

/// Text as a span of code.
fn code(text: &str) -> String {
    format!("`{}`", safe(text).replace('`', "'"))
}

/// Sentences in which backquotes mark code. Whatever else they hold is shown as it is.
fn sentences(text: &str) -> String {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    let span = |(index, text): (usize, &str)| match index % 2 {
        1 if !text.is_empty() => code(text),
        _ => escaped(text),
    };
    if is_paired { text.split('`').enumerate().map(span).collect() } else { escaped(text) }
}
