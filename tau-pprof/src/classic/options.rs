//! The command line, which is TAU's.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command, value_parser};

/// What the rows are sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum SortKey {
    #[default]
    Inclusive,
    Exclusive,
    InclusivePerCall,
    ExclusivePerCall,
    Calls,
    Subrs,
    Deviation,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Options {
    pub sort: SortKey,
    pub rising: bool,
    pub summary_only: bool,
    pub extremes: bool,
    pub limit: Option<usize>,
    pub plain_times: bool,
    pub keep_places: bool,
    pub list: bool,
    pub prefix: Option<PathBuf>,
    pub run: Option<PathBuf>,
    pub metric: Option<String>,
    pub nodes: Vec<u32>,
}

const SORTS: [(char, SortKey, &str); 7] = [
    ('t', SortKey::Inclusive, "Inclusive time (the default)"),
    ('m', SortKey::Exclusive, "Exclusive time"),
    ('i', SortKey::InclusivePerCall, "Inclusive time per call"),
    ('e', SortKey::ExclusivePerCall, "Exclusive time per call"),
    ('c', SortKey::Calls, "Calls"),
    ('b', SortKey::Subrs, "Calls made to other timers"),
    ('v', SortKey::Deviation, "Standard deviation of the exclusive time, which is then shown"),
];

const PLACES: &str = "A run's folder, a folder whose newest run is meant, a folder of TAU's files, \
    one such file, or a trace [default: $PROFILEDIR or .]; and the nodes (MPI ranks) to read, in order";

/// The command line of the command that is called `program`.
pub fn pprof_command(program: &'static str) -> Command {
    let switch =
        |id, letter, help| Arg::new(id).short(letter).help(help).action(ArgAction::SetTrue);
    let valued = |id, value, help| Arg::new(id).value_name(value).help(help);
    let sorts = SORTS.map(|(letter, _, help)| {
        switch(help, letter, help)
            .overrides_with_all(SORTS.map(|sort| sort.2))
            .help_heading("Sort by")
    });
    Command::new(program)
        .about("Print a profile in the tables of TAU's pprof")
        .version(concat!("(TAU for Rust) ", env!("CARGO_PKG_VERSION")))
        .override_usage(format!("{program} [OPTIONS] [-f PREFIX | RUN] [NODE]..."))
        .after_help(format!("Example:\n  ./app --profile io+field && {program} -m -n 10"))
        .args_override_self(true)
        .args([
            valued("places", "RUN|NODE", PLACES)
                .action(ArgAction::Append)
                .value_parser(value_parser!(PathBuf)),
            switch("rising", 'r', "Sort in rising order"),
            switch("summary", 's', "Print only the summaries over all threads"),
            switch("extremes", 'x', "Add summaries of the minimum and maximum"),
            valued("limit", "N", "Print the first N rows of each table, and the rest as -others-")
                .short('n')
                .value_parser(value_parser!(usize)),
            switch("plain", 'p', "Print plain milliseconds instead of hh:mm:ss.mmm"),
            switch("keep", 'a', "Keep the source places in names"),
            switch("list", 'l', "List the names, and nothing else"),
            switch("dump", 'd', "").hide(true),
            valued("prefix", "PREFIX", "Read the text files PREFIX.N.C.T")
                .short('f')
                .value_parser(value_parser!(PathBuf)),
            valued("metric", "NAME", "Show this metric of a run that has several [default: time]")
                .long("metric"),
        ])
        .args(sorts)
}

/// Reads the arguments after the program's name. A request for help is an error, as clap has it.
pub(super) fn parse(program: &'static str, arguments: &[OsString]) -> Result<Options, clap::Error> {
    let mut command = pprof_command(program).no_binary_name(true);
    let found = command.try_get_matches_from_mut(arguments)?;
    let mut refuse = |cause: &str| Err(command.error(ErrorKind::ArgumentConflict, cause));
    let mut options = Options {
        sort: SORTS
            .iter()
            .find(|sort| found.get_flag(sort.2))
            .map(|sort| sort.1)
            .unwrap_or_default(),
        rising: found.get_flag("rising"),
        summary_only: found.get_flag("summary"),
        extremes: found.get_flag("extremes"),
        limit: found.get_one("limit").copied(),
        plain_times: found.get_flag("plain"),
        keep_places: found.get_flag("keep"),
        list: found.get_flag("list"),
        prefix: found.get_one("prefix").cloned(),
        metric: found.get_one("metric").cloned(),
        ..Options::default()
    };
    for place in found.get_many::<PathBuf>("places").unwrap_or_default() {
        match place.to_str().and_then(|text| text.parse().ok()) {
            Some(node) => options.nodes.push(node),
            None if options.run.is_none() => options.run = Some(place.clone()),
            None => return refuse(&format!("{place:?} is no node, and a run is named already")),
        }
    }
    if found.get_flag("dump") {
        return refuse("there is no -d: use `tau report --json` or `tau convert --to csv`");
    }
    if options.prefix.is_some() && options.run.is_some() {
        return refuse("name a run or give -f, not both");
    }
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_cluster_and_the_last_sort_wins() {
        let arguments = ["-cs", "2", "-mn3", "out/run", "1"].map(OsString::from);
        let expected = Options {
            sort: SortKey::Exclusive,
            summary_only: true,
            limit: Some(3),
            run: Some("out/run".into()),
            nodes: vec![2, 1],
            ..Options::default()
        };
        assert_eq!(parse("pprof", &arguments).unwrap(), expected);
    }
}
