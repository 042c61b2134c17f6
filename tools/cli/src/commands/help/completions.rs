//! One script that completes all the programs.

/// Cargo's completion for bash does not know other packages' subcommands, so this function wraps
/// it. Cargo's completion for zsh calls `_cargo-tau` by itself.
const BASH_HOOK: &str = r#"
complete -p cargo &>/dev/null || _completion_loader cargo &>/dev/null || true
[[ $(complete -p cargo 2>/dev/null) =~ -F\ ([^ ]+) && ${BASH_REMATCH[1]} != _tau_or_cargo ]] &&
    _cargo_without_tau=${BASH_REMATCH[1]}
_tau_or_cargo() {
    if [[ ${COMP_WORDS[1]} == tau && $COMP_CWORD -gt 1 ]]; then
        local COMP_WORDS=(cargo-tau "${COMP_WORDS[@]:2}") COMP_CWORD=$((COMP_CWORD - 1))
        _cargo_tau cargo-tau "$2" "$3"
    else
        "${_cargo_without_tau:-:}" "$@"
    fi
}
complete -o bashdefault -o default -F _tau_or_cargo cargo
"#;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn script(shell: Shell) -> String {
    let generator = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    let mut script = Vec::new();
    for mut program in super::programs() {
        program = match (shell, program.get_name()) {
            // For bash, a hyphen in the name would break the completion of subcommands.
            (Shell::Bash, "cargo-tau") => program.name("cargo_tau"),
            // Fish merges all completions of a command, so ours can be added to `cargo` directly.
            (Shell::Fish, "cargo-tau") => {
                let cargo = clap::Command::new("cargo").disable_help_subcommand(true);
                cargo.subcommand(program.name("tau"))
            }
            _ => program,
        };
        let name = program.get_name().to_owned();
        clap_complete::generate(generator, &mut program, name, &mut script);
    }
    String::from_utf8_lossy(&script).into_owned()
        + if shell == Shell::Bash { BASH_HOOK } else { "" }
}
