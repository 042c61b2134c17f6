//! Finds the functions in the assembly that GCC or Clang wrote for x86-64, and the places for their hooks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// A function returns from these a second time, or in the handler of an exception.
const LANDINGS: [&str; 5] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "__cxa_begin_catch"];

/// A place is the index of the line before which a hook goes.
#[derive(Debug, Default, PartialEq)]
pub struct Function<'a> {
    pub symbol: &'a str,
    pub is_global: bool,
    /// Its source file and line.
    pub source: Option<(PathBuf, u32)>,
    pub entry: usize,
    pub exits: Vec<usize>,
    pub landings: Vec<usize>,
    /// Whether the compiler wrote code for it that can take hooks.
    pub is_ordinary: bool,
    /// Whether it starts one of TAU's timers by hand, and whether it stops one.
    pub uses_timers: [bool; 2],
}

#[derive(Default)]
pub struct Assembly<'a> {
    pub functions: Vec<Function<'a>>,
    pub is_from_compiler: bool,
    pub has_intel_syntax: bool,
}

/// A line's first word and the rest, without a comment that follows an instruction.
fn split(line: &[u8]) -> (&str, &str) {
    let line = line.utf8_chunks().next().map_or("", |chunk| chunk.valid()).trim();
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (word, if word.starts_with('.') { rest } else { rest.split('#').next().unwrap_or(rest) }.trim())
}

/// The strings among a directive's operands.
fn strings(operands: &str) -> Vec<String> {
    let (mut bytes, mut all) = (operands.bytes().peekable(), Vec::new());
    while bytes.any(|byte| byte == b'"') {
        let mut text = Vec::new();
        while let Some(byte) = bytes.next().filter(|&byte| byte != b'"') {
            let digits =
                std::iter::from_fn(|| bytes.next_if(|it| byte == b'\\' && it.is_ascii_digit()));
            let octal =
                digits.take(3).map(|digit| digit - b'0').reduce(|sum, digit| sum << 3 | digit);
            text.extend(if byte == b'\\' { octal.or_else(|| bytes.next()) } else { Some(byte) });
        }
        all.push(String::from_utf8_lossy(&text).into_owned());
    }
    all
}

/// The symbol that a call or a jump names, in either syntax.
fn target(operand: &str) -> &str {
    let symbol = operand.split('@').next().unwrap_or(operand);
    symbol.rsplit(['*', '[', ' ']).next().unwrap_or(symbol)
}

/// Whether the instruction leaves its function.
fn is_exit(line: &[u8], word: &str, operands: &str) -> bool {
    let is_function = |it: &str| {
        !it.starts_with(['.', '*'])
            && !it.contains(' ')
            && it.len() > 3
            && !it.contains("_thunk_")
            && !it.contains("retpoline")
    };
    match word {
        "ret" | "retq" => true,
        "rep" | "rep;" | "repz" => operands.starts_with("ret"),
        "jmp" | "jmpq" => line.ends_with(b"# TAILCALL") || is_function(operands),
        _ => false,
    }
}

impl<'a> Assembly<'a> {
    /// `folder` is the one that the compiler ran in.
    pub fn parse(lines: &[&'a [u8]], folder: &Path) -> Self {
        let (mut found, mut folder) = (Self::default(), folder.to_owned());
        let (mut files, mut globals, mut unfit) = (HashMap::new(), HashSet::new(), HashSet::new());
        let (mut announced, mut indirect, mut open) =
            (HashSet::new(), HashSet::new(), None::<Function>);
        let (mut is_inline_assembly, mut instructions, mut previous) = (false, 0, 0);
        for (index, &line) in lines.iter().enumerate() {
            let (word, rest) = split(line);
            let (subject, detail) =
                rest.split_once(',').map_or((rest, ""), |(a, b)| (a.trim(), b.trim()));
            match (word, &mut open) {
                ("#APP" | "#NO_APP", _) => is_inline_assembly = word == "#APP",
                (".file", _) => {
                    let number = rest.split_whitespace().next().unwrap_or_default();
                    let parts = strings(rest);
                    if let ("0", [own, _]) = (number, &parts[..]) {
                        folder = own.into();
                    }
                    files.insert(
                        number,
                        folder.join(PathBuf::from_iter(parts)).components().collect(),
                    );
                }
                (".type", _) if detail.ends_with("indirect_function") => {
                    _ = indirect.insert(subject)
                }
                (".set", _) if indirect.contains(subject) => _ = unfit.insert(detail),
                _ if is_inline_assembly => {}
                (".ident", _) => {
                    found.is_from_compiler |=
                        rest.contains("GCC: ") || rest.contains("clang version")
                }
                (".intel_syntax", _) => found.has_intel_syntax = true,
                (".globl" | ".weak", _) => globals.extend(rest.split_whitespace().next()),
                (".type", _) if detail.starts_with("@function") => _ = announced.insert(subject),
                (label, None) => {
                    let symbol = label.strip_suffix(':').filter(|it| announced.contains(it));
                    open = symbol.map(|symbol| Function {
                        symbol,
                        entry: index + 1,
                        ..Function::default()
                    });
                    instructions = 0;
                }
                (".size", Some(function)) if subject == function.symbol => {
                    found.functions.extend(open.take())
                }
                (".cfi_startproc", Some(function)) if instructions == 0 => {
                    function.entry = index + 1
                }
                (".loc", Some(function)) if function.source.is_none() => {
                    let mut numbers = rest.split_whitespace();
                    let file = numbers.next().and_then(|number| files.get(number)).cloned();
                    function.source = file.zip(numbers.next().and_then(|line| line.parse().ok()));
                }
                (_, Some(_))
                    if word.is_empty() || word.starts_with(['.', '#']) || word.ends_with(':') => {}
                (_, Some(function)) => {
                    let is_call = word.starts_with("call");
                    // An indirect jump must arrive at `endbr64`, so a hook comes after that.
                    if word == "endbr64" && instructions == 0 {
                        function.entry = index + 1;
                    } else if word == "endbr64" {
                        function
                            .landings
                            .last_mut()
                            .filter(|it| **it == previous + 1)
                            .into_iter()
                            .for_each(|it| *it = index + 1);
                    } else if is_exit(line, word, rest) {
                        function.exits.push(index);
                    } else if is_call && LANDINGS.contains(&target(rest)) {
                        function.landings.push(index + 1);
                    } else if is_call && target(rest).starts_with("__morestack") {
                        // It runs on a stack that is split, whose heights mean nothing.
                        unfit.insert(function.symbol);
                    }
                    if is_call && target(rest).starts_with("tau_") {
                        let has =
                            |words: [&str; 2]| words.iter().any(|it| target(rest).contains(it));
                        function.uses_timers[0] |= has(["_start", "_c_push"]);
                        function.uses_timers[1] |= has(["_stop", "_c_pop"]);
                    }
                    // A naked function has nothing but these around the user's own assembly.
                    function.is_ordinary |= !["endbr64", "nop", "ud2"].contains(&word);
                    (instructions, previous) = (instructions + 1, index);
                }
            }
        }
        for function in &mut found.functions {
            function.is_global = globals.contains(function.symbol);
            // The resolver of an indirect function runs before the hooks have been linked.
            function.is_ordinary &= !unfit.contains(function.symbol);
        }
        found
    }
}

#[test]
fn hooks_go_around_the_compilers_own_code_only() {
    let text = r#".file 1 "caf\303\251/./a.c"
        .globl f
        .type f, @function
        f:
        .loc 1 7 3
        .cfi_startproc
        endbr64
        .L2:
        call _setjmp@PLT
        endbr64
        jmp .L2
        jmp *%rax
        #APP
        ret
        #NO_APP
        jmp other@PLT
        .type f.cold, @function
        f.cold:
        rep ret
        .size f, .-f
        .type naked,@function
        naked: # @naked
        ud2
        .size naked, .Lfunc_end1-naked"#;
    let lines: Vec<_> = text.lines().map(str::as_bytes).collect();
    let Assembly { functions, is_from_compiler, .. } = Assembly::parse(&lines, Path::new("/src"));
    let (source, exits, landings) = (Some(("/src/café/a.c".into(), 7)), vec![15, 18], vec![10]);
    let f = Function {
        symbol: "f",
        is_global: true,
        source,
        entry: 7,
        exits,
        landings,
        is_ordinary: true,
        uses_timers: [false; 2],
    };
    assert_eq!(functions, [f, Function { symbol: "naked", entry: 22, ..Function::default() }]);
    assert!(!is_from_compiler);
}
