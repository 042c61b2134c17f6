//! What became of a run that did not end normally.

use tau_text::{brief, plural, time};

use super::{Ending, EndingKind};
use crate::Partial;
use crate::live::stacks::{Stacks, Thread, named};

/// Ranks in which no timer has started or stopped for so many nanoseconds are taken to hang.
const HANG: f64 = 1e9;

/// At most so many threads get a sentence.
const DESCRIBED: usize = 4;

/// It is `None` if the processes without a final record only wrote to a pipe that was closed, as by `head`.
pub fn of(partial: &Partial, stacks: &Stacks, has_ranks: bool) -> Option<Ending> {
    let threads = || stacks.groups.iter().flat_map(|group| &group.threads);
    if let Some(deadlock) =
        stacks.deadlocks.iter().find(|it| it.is_cycle).or(stacks.deadlocks.first())
    {
        let is_in_it = |it: &&Thread| {
            (it.node, it.context) == (deadlock.node, deadlock.context)
                && deadlock.threads.contains(&it.thread)
        };
        let mut members = Vec::from_iter(threads().filter(is_in_it));
        members.sort_by_key(|thread| thread.thread);
        let count = plural(members.len() as u64, "thread");
        let rank = if has_ranks { format!(" on rank {}", deadlock.node) } else { String::new() };
        let text = match (deadlock.is_cycle, members.len()) {
            (true, 1) => format!("Deadlock{rank}: a thread waits for a lock that it holds itself."),
            (true, _) => format!("Deadlock{rank}: {count} wait for each other."),
            _ => format!(
                "Possible deadlock{rank}: {count} had long been waiting for a lock at the last record."
            ),
        };
        let details = members.iter().take(DESCRIBED).filter_map(|it| position(it, false)).collect();
        return Some(Ending { kind: EndingKind::Deadlock, text, details });
    }
    let is_waited_for = threads().any(|thread| thread.pending.is_some());
    if let Some(suspects) =
        stacks.suspects.as_ref().filter(|_| stacks.quiet_for >= HANG && is_waited_for)
    {
        let (quiet, who) = (time(stacks.quiet_for), named(&suspects.ranks));
        let is_suspect = |it: &&Thread| it.thread == 0 && suspects.ranks.contains(it.node);
        let positions =
            threads().filter(is_suspect).take(DESCRIBED).filter_map(|it| position(it, true));
        return Some(Ending {
            kind: EndingKind::Hang,
            text: format!("Hang: no call began or ended in the last {quiet}. Look first at {who}."),
            details: suspects.reasons.iter().cloned().chain(positions).collect(),
        });
    }
    let mains = || threads().filter(|it| it.thread == 0);
    let has_just_written = |it: &Thread| {
        it.frames.last().is_some_and(|it| it.name == "write(pipe)" && it.open_for < HANG)
    };
    if !has_ranks
        && partial.running.is_empty()
        && mains().count() > 0
        && mains().all(has_just_written)
    {
        return None;
    }
    let (kind, title) = match (partial.unfinished.is_empty(), partial.running.is_empty()) {
        (false, _) => (EndingKind::Killed, "Killed or crashed"),
        (_, false) => (EndingKind::Running, "Not finished"),
        _ => (EndingKind::Incomplete, "Incomplete"),
    };
    let mains = stacks.groups.iter().map(|group| &group.threads[0]).filter(|it| it.thread == 0);
    Some(Ending {
        kind,
        text: partial.sentence().replacen("PARTIAL", title, 1),
        details: mains.filter_map(|it| position(it, has_ranks)).take(DESCRIBED).collect(),
    })
}

/// Where a thread was last seen, if anything says.
fn position(thread: &Thread, by_rank: bool) -> Option<String> {
    let who =
        if by_rank { format!("Rank {}", thread.node) } else { format!("Thread {}", thread.thread) };
    let at = |name: &str, place: String| match place.is_empty() {
        true => brief(name).into_owned(),
        false => format!("{} ({place})", brief(name)),
    };
    if let Some(blocked) = &thread.blocked {
        let what = blocked.awaited().map(|what| format!(" for {what}")).unwrap_or_default();
        let function = at(&blocked.waiting_in.name, blocked.waiting_in.place());
        return Some(format!("{who} waits in {function}{what}."));
    }
    let frame = thread.frames.last()?;
    let function = at(&frame.name, tau_text::place(&frame.file, frame.line));
    let length = if frame.open_for > 0.0 {
        format!(", for {}", time(frame.open_for))
    } else {
        String::new()
    };
    Some(format!("{who} was last in {function}{length}."))
}
