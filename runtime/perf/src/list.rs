//! Splits a list of event names. This is not trivial, because a name may itself contain the
//! separators: `TIME:cycles:u:sched:sched_switch` is three names.

use tau_model::metrics::names::{without_category, without_prefix};

use super::resolve::is_modifiers;
use super::{Cause, Event, Machine};

/// The most colon-separated parts that one name can have.
const MAX_PARTS: usize = 12;

/// The names in a list. Commas and `|` separate them, except inside `pmu/.../`. Colons separate
/// them too, unless they are part of a known name. A suffix such as `@f100` stays on its name.
///
/// `is_own` says whether the caller knows a name that is not a perf event, such as `TIME`.
pub fn split(list: &str, machine: &Machine, is_own: impl Fn(&str) -> bool) -> Vec<String> {
    let mut names = Vec::new();
    for parts in items(list) {
        // Join consecutive unknown parts, so that a misspelt name is reported once and as a whole.
        let (mut rest, mut after_unknown) = (parts.as_slice(), false);
        while let Some(&first) = rest.first() {
            let known = known_length(rest, machine, &is_own);
            let is_unknown = known.is_none() && without_prefix(first, "PAPI_").is_none();
            let (taken, after) = rest.split_at(known.unwrap_or(1));
            match names.last_mut() {
                Some(last)
                    if after_unknown && is_unknown || rest != parts && is_modifiers(first) =>
                {
                    *last = format!("{last}:{first}");
                }
                _ => names.push(taken.join(":")),
            }
            (rest, after_unknown) = (after, is_unknown);
        }
    }
    names
}

/// How many of these parts make the longest known name that begins with the first.
fn known_length(parts: &[&str], machine: &Machine, is_own: impl Fn(&str) -> bool) -> Option<usize> {
    let longest = |is_known: &dyn Fn(&str) -> bool| {
        let last = parts.iter().position(|part| part.contains('@')).unwrap_or(parts.len() - 1);
        let is_name = |&length: &usize| {
            let name = parts[..length].join(":");
            is_known(name.split('@').next().unwrap_or_default())
        };
        (1..=MAX_PARTS.min(last + 1)).rev().find(is_name)
    };
    let is_built_in = |name: &str| match Event::built_in(name, machine) {
        // The name of an event is still a known name if this machine lacks the event.
        Some(Err(refusal)) => matches!(refusal.cause, Cause::NoPmu | Cause::Unsupported),
        found => found.is_some(),
    };
    longest(&|name| is_own(name) || is_built_in(name))
        .or_else(|| longest(&|name| Event::named(name, machine).is_ok()))
}

/// The items between commas, each as its parts between single colons.
fn items(list: &str) -> Vec<Vec<&str>> {
    let mut items = vec![Vec::<&str>::new()];
    let (mut start, mut in_terms) = (0, false);
    for (i, letter) in list.char_indices().chain([(list.len(), ',')]) {
        let parts = items.last_mut().expect("there is always an item");
        let is_address =
            parts.last().is_some_and(|p| without_category(p).eq_ignore_ascii_case("mem"));
        let is_double = || list[..i].ends_with(':') || list[i + 1..].starts_with(':');
        match letter {
            '/' if in_terms => in_terms = false,
            '/' => in_terms = !is_address && list[i + 1..].contains('/'),
            ':' if is_double() => {}
            // `perf` uses braces to group events. We ignore them, because we read all events
            // together wherever they fit.
            ':' | ',' | '|' | '{' | '}' if !in_terms => {
                parts.extend(Some(list[start..i].trim()).filter(|part| !part.is_empty()));
                start = i + 1;
                if letter != ':' {
                    items.push(Vec::new());
                }
            }
            _ => {}
        }
    }
    items
}
