//! Decides at start-up which events are read together, by trying what the kernel can count at once.

use tau_perf::{Event, Machine, Refusal};

use super::group::Group;
use super::members::{Class, Member, Members};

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
        let member = Member { attr, metric, is_first: part == 0 };
        let class = Class::of(event.family, &attr);
        let added = add(&mut placed, class, member, Group::trial);
        added.map_err(|error| Refusal::of(&error, event.family, machine))?;
    }
    placed.sort_by_key(|group| group.class);
    *groups = placed;
    Ok(())
}

/// `trial` opens a group and says whether it counts.
fn add(
    groups: &mut Vec<Members>,
    class: Class,
    member: Member,
    trial: impl Fn(&Members) -> std::io::Result<bool>,
) -> std::io::Result<()> {
    let alone = Members { class, events: vec![member] };
    let counts_alone = trial(&alone)?;
    for group in groups.iter_mut().filter(|group| group.class == class) {
        group.events.push(member);
        match trial(group) {
            // The kernel accepts a group that would fit but for a counter that is always in use,
            // such as the watchdog's, and then never runs it.
            Ok(counts) if counts || !counts_alone => return Ok(()),
            Err(error) if class == Class::Kernel => return Err(error),
            _ => group.events.pop(),
        };
    }
    groups.push(alone);
    Ok(())
}

#[cfg(test)]
mod tests {
    use tau_perf::Attr;

    use super::*;

    /// The sizes of the groups on a PMU that has six counters, of which `free` are not in use.
    fn sizes(events: usize, free: usize) -> Vec<usize> {
        let trial = |group: &Members| match group.events.len() {
            7.. => Err(std::io::Error::from_raw_os_error(libc::EINVAL)),
            size => Ok(size <= free),
        };
        let (mut groups, class) = (Vec::new(), Class::Pmu { number: 4, is_core: true });
        for metric in 0..events {
            let member = Member { attr: Attr::default(), metric, is_first: true };
            add(&mut groups, class, member, trial).unwrap();
        }
        groups.iter().map(|group| group.events.len()).collect()
    }

    #[test]
    fn groups_are_as_large_as_can_run() {
        assert_eq!(sizes(6, 6), [6]);
        assert_eq!(sizes(14, 6), [6, 6, 2]);
        assert_eq!(sizes(6, 5), [5, 1], "the watchdog has a counter");
        assert_eq!(sizes(7, 0), [6, 1], "the thread is on another kind of core");
    }
}
