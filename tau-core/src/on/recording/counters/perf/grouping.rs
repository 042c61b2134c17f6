//! Decides at start-up which events are read together, by trying what the kernel can count at once.

use std::io;

use tau_model::metrics::MAX_METRICS;
use tau_perf::{Cause, Event, Machine, Refusal, top_down};

use super::group::Group;
use super::members::{Class, Member, Members, Role};

/// Adds a metric's event to the first group that has room for it, or to a new one. The kernel lets
/// the groups of one PMU take turns.
pub fn place(
    groups: &mut Vec<Members>,
    event: &Event,
    metric: usize,
    machine: &Machine,
) -> Result<(), Refusal> {
    let mut placed = groups.clone();
    for (part, &attr) in event.attrs.iter().enumerate() {
        let terms = [(attr, event.scale)].into_iter().chain(event.terms.iter().copied());
        let member = |(i, (attr, factor))| {
            let role = match (i == event.terms.len(), i == 0 && factor == 1.0) {
                (true, true) => Role::Count,
                (true, false) => Role::LastTerm(factor),
                (false, _) => Role::Term(factor),
            };
            Member { attr, metric, role, is_first: part == 0 }
        };
        let members: Vec<_> = terms.enumerate().map(member).collect();
        let added = add(&mut placed, Class::of(event, &attr, machine), &members, Group::trial);
        added.map_err(|error| match members.len() {
            // Each of them has been opened alone.
            count @ 2.. if error.raw_os_error() == Some(libc::EINVAL) => Refusal::new(
                Cause::Exhausted,
                format!("it needs {count} events at once, which this CPU cannot count"),
            ),
            _ => Refusal::of(&error, event.family, machine),
        })?;
    }
    placed.sort_by_key(|group| group.class);
    *groups = placed;
    Ok(())
}

/// Puts the `new` members into one group. `trial` opens a group and says whether it counts.
fn add(
    groups: &mut Vec<Members>,
    class: Class,
    new: &[Member],
    trial: impl Fn(&Members) -> io::Result<bool>,
) -> io::Result<()> {
    let alone = joined(&Members { class, events: Vec::new() }, new);
    let alone = alone.ok_or_else(|| io::Error::from_raw_os_error(libc::EINVAL))?;
    let counts_alone = trial(&alone)?;
    for group in groups.iter_mut().filter(|group| group.class == class) {
        let Some(larger) = joined(group, new) else { continue };
        match trial(&larger) {
            // The kernel accepts a group that would fit but for a counter that is always in use,
            // such as the watchdog's, and then never runs it.
            Ok(counts) if counts || !counts_alone => {
                *group = larger;
                return Ok(());
            }
            Err(error) if class == Class::Kernel => return Err(error),
            _ => {}
        }
    }
    groups.push(alone);
    Ok(())
}

/// A group with the `new` members too, unless that would be too large.
fn joined(group: &Members, new: &[Member]) -> Option<Members> {
    let Members { class, mut events } = group.clone();
    let is_top_down = matches!(class, Class::TopDown { .. });
    if is_top_down && events.is_empty() {
        events.push(Member { attr: top_down::leader(&new[0].attr), role: Role::Leader, ..new[0] });
    }
    // The CPU has only one counter of slots, so the leader serves the metric `slots` too.
    if is_top_down && top_down::is_slots(&new[0].attr) && events[0].role == Role::Leader {
        events[0] = new[0];
    } else {
        events.extend(new);
    }
    (events.len() <= MAX_METRICS).then_some(Members { class, events })
}

#[cfg(test)]
mod tests {
    use tau_perf::Attr;

    use super::*;

    /// The sizes of the groups on a PMU that has six counters, of which `free` are not in use. Each
    /// metric has this many `terms`.
    fn sizes(metrics: usize, terms: usize, free: usize) -> Vec<usize> {
        let trial = |group: &Members| match group.events.len() {
            7.. => Err(io::Error::from_raw_os_error(libc::EINVAL)),
            size => Ok(size <= free),
        };
        let (mut groups, class) = (Vec::new(), Class::Pmu { number: 4, allows_rdpmc: true });
        for metric in 0..metrics {
            let member =
                Member { attr: Attr::default(), metric, role: Role::Count, is_first: true };
            add(&mut groups, class, &vec![member; terms], trial).unwrap();
        }
        groups.iter().map(|group| group.events.len()).collect()
    }

    #[test]
    fn groups_are_as_large_as_can_run() {
        assert_eq!(sizes(6, 1, 6), [6]);
        assert_eq!(sizes(14, 1, 6), [6, 6, 2]);
        assert_eq!(sizes(6, 1, 5), [5, 1], "the watchdog has a counter");
        assert_eq!(sizes(7, 1, 0), [6, 1], "the thread is on another kind of core");
        assert_eq!(sizes(3, 4, 6), [4, 4, 4], "a preset's terms stay together");
    }
}
