//! Stacks as text.

use std::io::{self, Write};

use crate::show::{self, plural, ranges};

use super::suspects::named;
use super::{Group, Stacks, Thread};

/// A group lists this many different pending calls.
const LISTED: usize = 4;

impl Stacks {
    /// Writes the state of the job, each group with its frames, and where to look.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        let one_rank = [&self.running, &self.unfinished, &self.finished]
            .iter()
            .all(|ranks| ranks.len() == u64::from(ranks.contains(0)))
            && self.missing.is_empty();
        show::line(out, &self.headline(one_rank))?;
        for group in &self.groups {
            writeln!(out)?;
            group.write_text(out, one_rank, width)?;
        }
        if let Some(suspects) = &self.suspects {
            writeln!(out)?;
            show::line(out, &format!("Look at {} first.", named(&suspects.ranks)))?;
            suspects.reasons.iter().try_for_each(|reason| show::line(out, reason))?;
        }
        Ok(())
    }

    fn headline(&self, one_rank: bool) -> String {
        if self.running.is_empty() && self.unfinished.is_empty() && self.missing.is_empty() {
            return "The run has ended, and no timer is open.".to_owned();
        }
        let states = [
            ("Running", &self.running),
            ("No final record", &self.unfinished),
            ("Exited", &self.finished),
            ("No record at all", &self.missing),
        ];
        let states = states.into_iter().filter(|(_, ranks)| !ranks.is_empty());
        let mut sentences: Vec<_> = states
            .map(|(state, ranks)| match one_rank {
                true => format!("{state}."),
                false => format!("{state}: {}.", named(ranks)),
            })
            .collect();
        if self.quiet_for >= 1e9 {
            let place = if one_rank { "" } else { " on any rank" };
            let time = show::time(self.quiet_for);
            sentences.push(format!("No timer has started or stopped{place} for {time}."));
        }
        sentences.join(" ")
    }
}

impl Group {
    fn write_text(
        &self,
        out: &mut dyn Write,
        one_rank: bool,
        width: Option<usize>,
    ) -> io::Result<()> {
        const TIMES: usize = 20;
        show::line(out, &self.title(one_rank))?;
        let first = &self.threads[0];
        if first.frames.is_empty() {
            writeln!(out, "{:TIMES$}  outside all timers", "")?;
        }
        for (depth, frame) in first.frames.iter().enumerate() {
            let times = self.threads.iter().map(|thread| thread.frames[depth].open_for);
            let least = show::time(times.clone().fold(f64::MAX, f64::min));
            let most = show::time(times.fold(0.0, f64::max));
            let times = if least == most { most } else { format!("{least} to {most}") };
            let place = show::place(&frame.file, frame.line);
            let room =
                width.map_or(usize::MAX, |w| w.saturating_sub(TIMES + 4 + place.len()).max(30));
            let name = show::shorten(&frame.name, room);
            show::line(out, format!("{times:>TIMES$}  {name}  {place}").trim_end())?;
        }
        self.pending_lines()
            .iter()
            .try_for_each(|line| show::line(out, &format!("{:TIMES$}  {line}", "")))
    }

    fn title(&self, one_rank: bool) -> String {
        let (first, ranks, size) = (&self.threads[0], self.ranks(), self.threads.len() as u64);
        if !one_rank && first.thread == 0 && size == ranks.len() {
            return format!("{} [{}]", plural(size, "rank"), ranks.brief());
        }
        let numbers = |of: fn(&Thread) -> u32| ranges(self.threads.iter().map(of));
        let noun = if first.is_track { "track" } else { "thread" };
        let mut title = format!("{} [{}]", plural(size, noun), numbers(|t| t.thread).brief());
        if self.threads.iter().any(|thread| thread.context != 0) {
            title += &format!(" of process {}", numbers(|t| t.context).brief());
        }
        if !one_rank {
            title += &format!(" on {}", named(&ranks));
        }
        let alike = self.threads.iter().all(|thread| thread.name == first.name);
        format!("{title}  {}{}", first.name, if alike { "" } else { " and others" })
    }

    /// What the threads are blocked in: once if it is the same for all.
    fn pending_lines(&self) -> Vec<String> {
        let first = &self.threads[0].pending;
        if self.threads.iter().all(|thread| thread.pending == *first) {
            return first.iter().map(ToString::to_string).collect();
        }
        let line =
            |thread: &Thread| Some(format!("rank {}: {}", thread.node, thread.pending.as_ref()?));
        let mut lines: Vec<_> = self.threads.iter().filter_map(line).collect();
        if lines.len() > LISTED + 1 {
            let more = lines.split_off(LISTED).len();
            lines.push(format!("and {more} more, which --json lists"));
        }
        lines
    }
}
