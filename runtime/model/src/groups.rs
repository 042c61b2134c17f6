//! The names of timer groups. Nothing here allocates, so the runtime can use it anywhere.

/// The group of a timer that names none. It runs under every selection.
pub const DEFAULT: &str = "DEFAULT";

/// The groups of what is recorded with no probe in the program.
pub const AUTOMATIC: [&str; 5] = [SAMPLES, MEMORY, LOCKS, IO, OPENMP];
/// Samples of CPU time, and the program's own functions that only they show.
pub const SAMPLES: &str = "SAMPLES";
/// The heap.
pub const MEMORY: &str = "MEMORY";
/// Waits for locks, channels and threads.
pub const LOCKS: &str = "LOCKS";
/// Calls on files, sockets and pipes.
pub const IO: &str = "IO";
/// OpenMP's regions, tasks, loops and waits.
pub const OPENMP: &str = "OPENMP";

/// In TAU's files, the group of a row whose calls are exact and whose time is estimated.
pub const ESTIMATE: &str = "TAU_ESTIMATE";

/// Each built-in group with the other words that mean it.
pub const BUILT_IN: [(&str, &[&str]); 16] = [
    (DEFAULT, &[]),
    ("MESSAGE", &["m", "mpi"]),
    ("PETE", &["p"]),
    ("VIZ", &["v"]),
    ("ASSIGN", &["a"]),
    ("IO", &["i"]),
    ("FIELD", &["f"]),
    ("LAYOUT", &["l"]),
    ("SPARSE", &["s"]),
    ("DOMAINMAP", &["d"]),
    ("UTILITY", &["ut", "utils"]),
    ("USER", &["u"]),
    ("USER1", &["1"]),
    ("USER2", &["2"]),
    ("USER3", &["3"]),
    ("USER4", &["4"]),
];

fn without_prefix(name: &str) -> &str {
    match name.split_at_checked(4) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case("TAU_") && !rest.is_empty() => rest,
        _ => name,
    }
}

/// The built-in group that `name` means, in any case, with or without `TAU_`.
pub fn built_in(name: &str) -> Option<&'static str> {
    let name = without_prefix(name);
    let is = |word: &str| word.eq_ignore_ascii_case(name);
    BUILT_IN.iter().find(|(full, others)| is(full) || others.iter().any(|o| is(o))).map(|b| b.0)
}

/// The usual spelling of a group: a built-in one's full name, or the user's own as it is.
pub fn canonical(name: &str) -> &str {
    built_in(name).unwrap_or(name)
}

/// Whether two names mean one group.
pub fn same(a: &str, b: &str) -> bool {
    let folded = |name| without_prefix(canonical(name)).chars().flat_map(char::to_lowercase);
    folded(a).eq(folded(b))
}

/// The names in a list such as `io+field`, `io,field` or `IO | Checkpoint`.
pub fn split(list: &str) -> impl Iterator<Item = &str> + Clone {
    list.split(['+', ',', '|']).map(str::trim).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_mean_what_tau_users_expect() {
        for (list, expected) in [
            ("M", "MESSAGE"),
            ("pete+message", "PETE MESSAGE"),
            ("Pete+viz", "PETE VIZ"),
            ("a+m", "ASSIGN MESSAGE"),
            ("field+viz+assign", "FIELD VIZ ASSIGN"),
            ("i+d+viz", "IO DOMAINMAP VIZ"),
            ("utils+io", "UTILITY IO"),
            ("user+region", "USER region"),
            ("1+d", "USER1 DOMAINMAP"),
            ("TAU_IO", "IO"),
            ("io, field,", "IO FIELD"),
            ("fie", "fie"),
        ] {
            assert_eq!(split(list).map(canonical).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn names_are_case_blind() {
        assert!(same("Checkpoint", "TAU_CHECKPOINT"));
        assert!(same("Überlauf", "überlauf"));
        assert!(same("i", "tau_io"));
        assert!(!same("check", "checkpoint"));
    }
}
