//! Completions and manual pages, as the shell and `man` take them.

use tau_testkit::{command, scratch, stdout_of};

const TAU: &str = env!("CARGO_BIN_EXE_tau");

/// Completes the words of `$1` with the function that bash would call.
const COMPLETE: &str = r#"
_cargo() { COMPREPLY=(cargos-own); }; complete -F _cargo cargo
source <("$0" completions bash); source <("$0" completions bash)
COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
[[ $(complete -p "$COMP_WORDS") =~ -F\ ([^ ]+) ]]
"${BASH_REMATCH[1]}" "$COMP_WORDS" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
echo "${COMPREPLY[*]}"
"#;

#[test]
fn bash_completes_every_program_and_leaves_cargo_its_own() {
    let Some(bash) = tau_testkit::tool("bash") else { return };
    let folder = scratch();
    for (line, expected) in [
        ("tau crit", "critical-path"),
        ("tau report --caller", "--callers"),
        ("cargo tau bro", "browse"),
        ("cargo tau run --ref", "--refine"),
        ("cargo bu", "cargos-own"),
        ("pprof --met", "--metric"),
    ] {
        let said = stdout_of(command(&bash, folder.path()).args(["-c", COMPLETE, TAU, line]));
        assert_eq!(said.trim(), expected, "{line}");
    }
}

#[test]
fn groff_sets_each_page_without_a_warning() {
    let Some(groff) = tau_testkit::tool("groff") else { return };
    let folder = scratch();
    stdout_of(command(TAU, folder.path()).args(["manual", "."]));
    for (page, piece) in [
        ("tau.1", "tau-critical-path(1)"),
        ("tau-report.1", "--callers"),
        ("cargo-tau-run.1", "cargo tau run --release --groups solver -- case.toml"),
        ("pprof.1", "Exclusive time per call"),
    ] {
        let mut groff = command(&groff, folder.path());
        let set =
            groff.args(["-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", page]).output().unwrap();
        let text = String::from_utf8_lossy(&set.stdout);
        assert!(text.contains(piece) && text.contains("EXAMPLES"), "{text}");
        assert_eq!(String::from_utf8_lossy(&set.stderr), "");
    }
}
