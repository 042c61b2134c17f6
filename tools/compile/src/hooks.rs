//! Writes the hooks into assembly. `tau-c/src/hooks/by_site.rs` is the other side of them.

use std::fmt::Write;
use std::path::Path;

use tau_model::selection::Selection;

use crate::assembly::{Assembly, Function};
use crate::functions::{Inlined, key_of, name_of};

/// Tells the runtime at its start that it will have short calls to count.
const NOTE: &str =
    ".section .note.tau_hooks,\"a\",@note\n.balign 4\n.long 4, 4\n.ascii \"HOOKTAU\\0\"\n.long 0\n";

/// Returns the assembly with hooks, or `None` if no compiler wrote it.
pub fn add(
    text: &[u8],
    folder: &Path,
    inlined: &Inlined,
    selection: &Selection,
) -> Option<Vec<u8>> {
    let lines: Vec<_> = text.split(|&byte| byte == b'\n').collect();
    let assembly = Some(Assembly::parse(&lines, folder)).filter(|it| it.is_from_compiler)?;
    let call = |hook: &str| format!("\tcall *tau_c_{hook}@GOTPCREL(%rip)\n");
    let (mut added, mut sites) = (Vec::new(), String::new());
    for (number, function) in assembly.functions.iter().filter(|it| it.is_ordinary).enumerate() {
        if let Some(site) = site_of(function, inlined, selection) {
            let _ = write!(sites, ".balign 8\n.Ltau_site{number}:\n{site}");
            added.push((
                function.entry,
                format!("{}\tnopl .Ltau_site{number}(%rip)\n", call("enter")),
            ));
            added.extend(function.exits.iter().map(|&place| (place, call("leave"))));
        }
        added.extend(function.landings.iter().map(|&place| (place, call("land"))));
    }
    // Where two hooks share a place, an exit comes last.
    added.sort_by_key(|(place, hook)| (*place, hook.contains("tau_c_leave")));

    let (mut out, mut added) = (Vec::with_capacity(text.len()), added.into_iter().peekable());
    for (index, line) in lines.iter().enumerate() {
        while let Some((_, hook)) = added.next_if(|(place, _)| *place == index) {
            let in_other_syntax = || format!(".att_syntax\n{hook}.intel_syntax noprefix\n");
            out.extend(assembly.has_intel_syntax.then(in_other_syntax).unwrap_or(hook).bytes());
        }
        // GNU's assembler warns of this type of section, which Clang writes for C++20.
        let ending = line.strip_suffix(b"@llvm_linker_options").map(|it| [it, b"@progbits\n"]);
        out.extend(ending.unwrap_or([line, b"\n"]).concat());
    }
    if !sites.is_empty() {
        out.extend(format!(".section .data.tau_sites,\"aw\",@progbits\n{sites}{NOTE}").bytes());
    }
    // The linker may keep another source's copy of a function that was inlined in this one.
    for key in &inlined.0 {
        out.extend(format!(".comm tau_inlined_{key:x},1,1\n.hidden tau_inlined_{key:x}\n").bytes());
    }
    Some(out)
}

/// The data of a function's site, if it is to have hooks.
fn site_of(function: &Function, inlined: &Inlined, selection: &Selection) -> Option<String> {
    let (file, line) = function.source.as_ref()?;
    let file = file.to_string_lossy();
    let name = name_of(function.symbol, &file)?;
    if !selection.allows_file(&file) || !selection.allows_routine(&[&name]) {
        return None;
    }
    // The hooks of a function that only starts or only stops a timer would overlap with that timer.
    (function.uses_timers[0] == function.uses_timers[1]).then_some(())?;
    let key = key_of(function.symbol)?;
    let is_inlined = match inlined.0.contains(&key) {
        false if function.is_global => {
            format!("tau_inlined_{key:x}\n.weak tau_inlined_{key:x}\n.hidden tau_inlined_{key:x}")
        }
        here => u8::from(here).to_string(),
    };
    Some(format!(".quad 0\n.quad {is_inlined}\n.quad {line}\n{}{}", string(&name), string(&file)))
}

fn string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!(".asciz \"{}\"\n", text.bytes().map(escape).collect::<String>())
}
