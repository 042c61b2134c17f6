//! The command line, which is TAU's.

use std::ffi::OsString;
use std::path::PathBuf;

use lexopt::prelude::*;

pub(super) const HELP: &str = "\
Prints a profile in the tables of TAU's pprof.

Usage: PPROF [-c|-b|-m|-t|-e|-i|-v] [-r] [-s] [-x] [-n N] [-p] [-a] [-l]
             [--metric NAME] [-f PREFIX | RUN] [NODE...]

  RUN   A run's folder, a folder whose newest run is meant, a folder of TAU's files, one such
        file, or a trace [default: $PROFILEDIR, or the current folder]
  NODE  Read only these nodes (MPI ranks), in this order

Sort by:
  -t    inclusive time (the default)    -m    exclusive time
  -i    inclusive time per call         -e    exclusive time per call
  -c    calls                           -b    calls made to other timers
  -v    standard deviation of the exclusive time, and show it
  -r    Sort in rising order

Options:
  -s             Print only the summaries over all threads
  -x             Add summaries of the minimum and maximum
  -n N           Print the first N rows of each table, and the rest as -others-
  -p             Print plain milliseconds instead of hh:mm:ss.mmm
  -a             Keep the source places in names
  -l             List the names, and nothing else
  -f PREFIX      Read the text files PREFIX.N.C.T
  --metric NAME  Show this metric of a run that has several [default: the first, which is time]
  -h, --help     Print this help
  -V, --version  Print the version

Example:
  ./app --profile io+field && PPROF -m -n 10
";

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

#[derive(Debug, PartialEq)]
pub(super) enum Request {
    Tables(Options),
    Help,
    Version,
}

/// Reads the arguments after the program's name.
pub(super) fn parse(arguments: &[OsString]) -> Result<Request, lexopt::Error> {
    let mut options = Options::default();
    let mut parser = lexopt::Parser::from_args(arguments);
    while let Some(argument) = parser.next()? {
        match argument {
            Short('t') => options.sort = SortKey::Inclusive,
            Short('m') => options.sort = SortKey::Exclusive,
            Short('i') => options.sort = SortKey::InclusivePerCall,
            Short('e') => options.sort = SortKey::ExclusivePerCall,
            Short('c') => options.sort = SortKey::Calls,
            Short('b') => options.sort = SortKey::Subrs,
            Short('v') => options.sort = SortKey::Deviation,
            Short('r') => options.rising = true,
            Short('s') => options.summary_only = true,
            Short('x') => options.extremes = true,
            Short('p') => options.plain_times = true,
            Short('a') => options.keep_places = true,
            Short('l') => options.list = true,
            Short('n') => options.limit = Some(parser.value()?.parse()?),
            Short('f') => options.prefix = Some(parser.value()?.into()),
            Long("metric") => options.metric = Some(parser.value()?.string()?),
            Short('h') | Long("help") => return Ok(Request::Help),
            Short('V') | Long("version") => return Ok(Request::Version),
            Short('d') => {
                return Err(
                    "there is no -d: use `tau report --json` or `tau convert --to csv`".into()
                );
            }
            Value(value) => match value.parse() {
                Ok(node) => options.nodes.push(node),
                Err(_) if options.run.is_none() => options.run = Some(value.into()),
                Err(_) => {
                    return Err(format!("{value:?} is no node, and a run is named already").into());
                }
            },
            _ => return Err(argument.unexpected()),
        }
    }
    if options.prefix.is_some() && options.run.is_some() {
        return Err("name a run or give -f, not both".into());
    }
    Ok(Request::Tables(options))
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
        assert_eq!(parse(&arguments).unwrap(), Request::Tables(expected));
    }
}
