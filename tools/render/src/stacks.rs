//! Stacks as text.

use std::io::{self, Write};

use tau_text::{plural, ranges};

use tau_analysis::live::stacks::{Group, Stacks, Thread, named};

use crate::deadlocks;

/// A group lists this many different pending calls.
const LISTED: usize = 4;
/// It shows this many native frames.
const NATIVE_FRAMES: usize = 16;

/// Writes the state of the job, each group with its frames, and where to look.
pub fn write_text(stacks: &Stacks, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    let one_rank = [&stacks.running, &stacks.unfinished, &stacks.finished]
        .iter()
        .all(|ranks| ranks.len() == u64::from(ranks.contains(0)))
        && stacks.missing.is_empty();
    tau_text::line(out, &headline(stacks, one_rank))?;
    for group in &stacks.groups {
        writeln!(out)?;
        write_group(group, out, one_rank, width)?;
    }
    deadlocks::write_text(stacks, out, one_rank)?;
    if let Some(suspects) = &stacks.suspects {
        writeln!(out)?;
        tau_text::line(out, &format!("Look at {} first.", named(&suspects.ranks)))?;
        suspects.reasons.iter().try_for_each(|reason| tau_text::line(out, reason))?;
    }
    Ok(())
}

fn headline(stacks: &Stacks, one_rank: bool) -> String {
    if stacks.running.is_empty() && stacks.unfinished.is_empty() && stacks.missing.is_empty() {
        return "The run has ended, and no timer is open.".to_owned();
    }
    let states = [
        ("Running", &stacks.running),
        ("No final record", &stacks.unfinished),
        ("Exited", &stacks.finished),
        ("No record at all", &stacks.missing),
    ];
    let states = states.into_iter().filter(|(_, ranks)| !ranks.is_empty());
    let mut sentences: Vec<_> = states
        .map(|(state, ranks)| match one_rank {
            true => format!("{state}."),
            false => format!("{state}: {}.", named(ranks)),
        })
        .collect();
    if stacks.quiet_for >= 1e9 {
        let place = if one_rank { "" } else { " on any rank" };
        let time = tau_text::time(stacks.quiet_for);
        sentences.push(format!("No timer has started or stopped{place} for {time}."));
    }
    sentences.join(" ")
}

fn write_group(
    group: &Group,
    out: &mut dyn Write,
    one_rank: bool,
    width: Option<usize>,
) -> io::Result<()> {
    const TIMES: usize = 20;
    tau_text::line(out, &title(group, one_rank))?;
    let first = &group.threads[0];
    if first.frames.is_empty() {
        writeln!(out, "{:TIMES$}  outside all timers", "")?;
    }
    for (depth, frame) in first.frames.iter().enumerate() {
        let times = group.threads.iter().map(|thread| thread.frames[depth].open_for);
        let least = tau_text::time(times.clone().fold(f64::MAX, f64::min));
        let most = tau_text::time(times.fold(0.0, f64::max));
        let times = if least == most { most } else { format!("{least} to {most}") };
        let place = tau_text::place(&frame.file, frame.line);
        let room = width.map_or(usize::MAX, |w| w.saturating_sub(TIMES + 4 + place.len()).max(30));
        let name = tau_text::shorten(&frame.name, room);
        tau_text::line(out, format!("{times:>TIMES$}  {name}  {place}").trim_end())?;
    }
    [pending_lines(group), blocked_lines(group, width.map(|width| width.saturating_sub(TIMES + 2)))]
        .iter()
        .flatten()
        .try_for_each(|line| tau_text::line(out, &format!("{:TIMES$}  {line}", "")))
}

fn title(group: &Group, one_rank: bool) -> String {
    let (first, ranks, size) = (&group.threads[0], group.ranks(), group.threads.len() as u64);
    if !one_rank && first.thread == 0 && size == ranks.len() {
        return format!("{} [{}]", plural(size, "rank"), ranks.brief());
    }
    let numbers = |of: fn(&Thread) -> u32| ranges(group.threads.iter().map(of));
    let noun = if first.is_track { "track" } else { "thread" };
    let mut title = format!("{} [{}]", plural(size, noun), numbers(|t| t.thread).brief());
    if group.threads.iter().any(|thread| thread.context != 0) {
        title += &format!(" of process {}", numbers(|t| t.context).brief());
    }
    if !one_rank {
        title += &format!(" on {}", named(&ranks));
    }
    let alike = group.threads.iter().all(|thread| thread.name == first.name);
    format!("{title}  {}{}", first.name, if alike { "" } else { " and others" })
}

/// The locks that the threads wait for, and their native frames without those of the system.
fn blocked_lines(group: &Group, width: Option<usize>) -> Vec<String> {
    let blocked = group.threads.iter().filter_map(|thread| thread.blocked.as_ref());
    let mut lines =
        Vec::from_iter(blocked.filter_map(|it| it.awaited()).map(|it| format!("waits for {it}")));
    lines.sort();
    lines.dedup();
    if lines.len() > LISTED + 1 {
        let more = lines.split_off(LISTED).len();
        lines.push(format!("and {more} more, which --json lists"));
    }
    let named = group.threads[0].native_frames.iter().rev().filter(|frame| !frame.is_system);
    // A library such as tokio has many frames inside the call, which would crowd the program's out.
    let first = named.clone().position(|frame| !frame.function.file.contains("/registry/src/"));
    let own = named.skip(first.unwrap_or(0));
    let more = own.clone().count().saturating_sub(NATIVE_FRAMES);
    lines.extend(own.take(NATIVE_FRAMES).enumerate().map(|(depth, frame)| {
        let place = frame.function.place();
        let room = width.map_or(usize::MAX, |width| width.saturating_sub(14 + place.len()).max(30));
        let name = tau_text::shorten(&frame.function.name, room);
        format!("{:12}{name}  {place}", if depth == 0 { "called from" } else { "" })
            .trim_end()
            .to_owned()
    }));
    lines.extend((more > 0).then(|| format!("{:12}and {more} more, which --json lists", "")));
    lines
}

/// What the threads are blocked in: once if it is the same for all.
fn pending_lines(group: &Group) -> Vec<String> {
    let first = &group.threads[0].pending;
    if group.threads.iter().all(|thread| thread.pending == *first) {
        return first.iter().map(ToString::to_string).collect();
    }
    let line =
        |thread: &Thread| Some(format!("rank {}: {}", thread.node, thread.pending.as_ref()?));
    let mut lines: Vec<_> = group.threads.iter().filter_map(line).collect();
    if lines.len() > LISTED + 1 {
        let more = lines.split_off(LISTED).len();
        lines.push(format!("and {more} more, which --json lists"));
    }
    lines
}
