//! Checks that the programs accept the example commands that `--help` shows.

use std::ffi::OsString;

use clap::error::ErrorKind;

/// Each use of one of our programs in a line of shell, as its name and arguments.
fn uses(line: &str) -> Vec<(String, Vec<String>)> {
    let line = line.replace("$(", " ; ").replace("<(", " ; ");
    let words = shlex::split(&line).unwrap_or_else(|| panic!("bad quotes in: {line}"));
    let is_end = |word: &String| ["|", "&", "&&", "||", ";", ">", "2>", "<"].contains(&&**word);
    let of_command = |words: &[String]| {
        let start =
            words.iter().position(|word| ["tau", "pprof", "tau-pprof"].contains(&&**word))?;
        let name = match (words.first()?.as_str(), start.checked_sub(1).map(|i| &*words[i])) {
            (_, Some("cargo")) => "cargo-tau",
            ("cargo", _) | (_, Some("tool" | "--to" | "--cflags" | "--libs")) => return None,
            _ => &words[start],
        };
        let mut arguments = words[start + 1..].to_vec();
        if let Some(last) = arguments.last_mut().filter(|last| !last.contains('(')) {
            last.truncate(last.trim_end_matches(')').len());
        }
        Some((name.to_owned(), arguments))
    };
    words.split(is_end).filter_map(of_command).collect()
}

/// The error for each use in a line that the programs would reject.
fn faults(line: &str) -> Vec<String> {
    let fault = |(name, arguments): (String, Vec<String>)| {
        let mut arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        if name == "cargo-tau" {
            arguments = crate::cargo::own_arguments(&arguments);
        }
        let program = super::programs().into_iter().find(|program| program.get_name() == name)?;
        let error = program.no_binary_name(true).try_get_matches_from(arguments).err()?;
        (error.kind() != ErrorKind::DisplayHelp).then(|| format!("{line}\n{error}"))
    };
    uses(line).into_iter().filter_map(fault).collect()
}

#[test]
fn a_wrong_example_is_found() {
    assert_eq!(
        faults("mpirun -np 2 tau run --mpj ./a && pprof -n x | cargo tau list --timed").len(),
        2
    );
}

#[test]
fn every_command_has_an_example_of_itself_that_parses() {
    let mut found = Vec::new();
    for command in super::commands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
        let lines: Vec<_> = lines.take_while(|line| line.starts_with(' ')).collect();
        let name = command.get_bin_name().unwrap_or(command.get_name());
        if !lines.iter().any(|line| line.contains(name)) {
            found.push(format!("`{name} --help` has no example"));
        }
        found.extend(lines.into_iter().flat_map(faults));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
