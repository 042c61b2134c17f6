//! Finds out what a compiler's arguments ask it to do.

use std::ffi::OsString;
use std::path::Path;

/// The options whose value is the next word.
const TAKE_A_VALUE: &str = "-o -x -I -L -D -U -J -B -T -u -z -MF -MT -MQ -include -imacros -isystem -iquote \
    -idirafter -isysroot -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -target --param --sysroot";

const HEADERS: [&str; 6] = ["h", "H", "hh", "hpp", "hxx", "h++"];
const LINKER_INPUTS: [&str; 4] = ["o", "a", "so", "obj"];

/// How far the compiler goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// It has no input, as with `--version`.
    Query,
    /// It makes no machine code.
    Text,
    Objects,
    Program,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub goal: Goal,
    pub has_sources: bool,
    pub is_static: bool,
}

impl Request {
    pub fn of(arguments: &[OsString]) -> Self {
        let mut words = Vec::new();
        for word in arguments.iter().map(|word| word.to_string_lossy()) {
            match word.strip_prefix('@').and_then(|file| std::fs::read_to_string(file).ok()) {
                Some(text) => {
                    words.extend(text.split_whitespace().map(|it| it.trim_matches('"').to_owned()))
                }
                None => words.push(word.into_owned()),
            }
        }
        let (mut rest, mut options, mut inputs) =
            (words.iter().map(String::as_str), vec![], vec![]);
        while let Some(word) = rest.next() {
            match word.starts_with('-') && word != "-" {
                true if TAKE_A_VALUE.split_whitespace().any(|it| it == word) => _ = rest.next(),
                true => options.push(word),
                false => inputs.push(Path::new(word)),
            }
        }
        let has = |wanted: &[&str]| options.iter().any(|option| wanted.contains(option));
        let are_all = |kinds: &[&str]| {
            let is_one = |path: &&Path| {
                path.extension().is_some_and(|it| kinds.iter().any(|kind| it == *kind))
            };
            inputs.iter().all(is_one)
        };
        let goal = match () {
            () if inputs.is_empty() => Goal::Query,
            () if has(&["-E", "-M", "-MM", "-fsyntax-only"]) => Goal::Text,
            () if has(&["-c", "-S", "-r"]) || are_all(&HEADERS) => Goal::Objects,
            () => Goal::Program,
        };
        Self {
            goal,
            has_sources: !are_all(&LINKER_INPUTS),
            is_static: has(&["-static", "-static-pie"]),
        }
    }
}

#[test]
fn the_goal_follows_from_the_inputs_and_the_options() {
    for (line, goal, has_sources) in [
        ("--version", Goal::Query, false),
        ("-I include -print-prog-name=ld", Goal::Query, false),
        ("-x c -E -", Goal::Text, true),
        ("-MD -MF a.d -c a.c -o a.o", Goal::Objects, true),
        ("all.hpp -o all.hpp.gch", Goal::Objects, true),
        ("a.o libb.a -o app -lm", Goal::Program, false),
        ("a.f90 b.o", Goal::Program, true),
    ] {
        let arguments: Vec<_> = line.split(' ').map(OsString::from).collect();
        assert_eq!(
            Request::of(&arguments),
            Request { goal, has_sources, is_static: false },
            "{line}"
        );
    }
}
