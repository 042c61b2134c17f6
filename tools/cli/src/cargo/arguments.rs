//! Separates our own arguments from Cargo's and the program's. Ours and Cargo's may be mixed in any
//! order.

use std::ffi::OsString;
use std::path::PathBuf;

use super::flags::Flags;

/// The options that take a value: Cargo's, and nextest's `-E` and `-P`. We need to know them so
/// that a value is not mistaken for an option or for the program's first argument.
const TAKE_VALUES: &str = "-p --package --exclude --bin --example --test --bench -F --features \
    --profile --target --target-dir --artifact-dir --manifest-path --lockfile-path -j --jobs \
    --color --config --message-format -Z -E -P";

fn takes_value(option: &str) -> bool {
    TAKE_VALUES.split(' ').any(|known| known == option)
}

/// The Cargo commands that `cargo tau` wraps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Run,
    Build,
    Test,
    Bench,
    Nextest,
}

impl Verb {
    /// The words of the subcommand, which are the same for `cargo` and `cargo tau`.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Run => &["run"],
            Self::Build => &["build"],
            Self::Test => &["test"],
            Self::Bench => &["bench"],
            Self::Nextest => &["nextest", "run"],
        }
    }

    fn starts(self, arguments: &[OsString]) -> bool {
        arguments.get(..self.words().len()).is_some_and(|first| first == self.words())
    }
}

/// The arguments of a [`Verb`] that are meant for Cargo or for the program.
#[derive(Debug, Default)]
pub struct CargoArguments {
    /// Cargo's options. Each is one word, or two if its value is a separate word.
    options: Vec<Vec<OsString>>,
    /// The program's arguments, with their `--` if they have one.
    trailing: Vec<OsString>,
}

/// Returns our own arguments, starting with the subcommand, and the remaining arguments.
pub fn split(arguments: &[OsString]) -> (Vec<OsString>, CargoArguments) {
    let verbs = [Verb::Run, Verb::Build, Verb::Test, Verb::Bench, Verb::Nextest];
    let mut cargo = CargoArguments::default();
    let Some(verb) = verbs.into_iter().find(|verb| verb.starts(arguments)) else {
        return (arguments.to_vec(), cargo);
    };
    let definition = <Flags as clap::Args>::augment_args(clap::Command::new("tau"));
    let flags = || definition.get_arguments();
    let (ours, rest) = arguments.split_at(verb.words().len());
    let (mut ours, mut rest) = (ours.to_vec(), rest.to_vec());
    while let Some(first) = rest.first().map(|first| first.to_string_lossy().into_owned()) {
        if first == "--" || verb == Verb::Run && !first.starts_with('-') {
            break;
        }
        if let Some(apart) = short_options(&first) {
            rest.splice(..1, apart);
            continue;
        }
        let name = first.split('=').next().unwrap_or_default();
        let flag = flags()
            .find(|flag| flag.get_long().is_some_and(|long| name.strip_prefix("--") == Some(long)));
        let needs_value = flag.map_or(takes_value(name), |flag| {
            flag.get_action().takes_values() && !flag.is_require_equals_set()
        });
        let has_value = rest.get(1).is_some_and(|next| !next.to_string_lossy().starts_with("--"));
        let option = rest.drain(..=usize::from(needs_value && name == first && has_value));
        if flag.is_some() || ["-h", "--help"].contains(&name) {
            ours.extend(option);
        } else {
            cargo.options.push(option.collect());
        }
    }
    cargo.trailing = rest;
    (ours, cargo)
}

/// Splits the first option off a cluster of short ones: `-rpsim` becomes `-r` and `-psim`, and
/// `-psim` becomes `-p` and `sim`. Returns `None` for any other kind of word.
fn short_options(word: &str) -> Option<Vec<OsString>> {
    let letters = word.strip_prefix('-').filter(|rest| rest.len() > 1 && !rest.starts_with('-'))?;
    let (letter, rest) = letters.split_at_checked(1)?;
    let first = format!("-{letter}");
    let rest = match takes_value(&first) {
        true => rest.strip_prefix('=').unwrap_or(rest).to_owned(),
        false => format!("-{rest}"),
    };
    Some(vec![first.into(), rest.into()])
}

fn name_of(option: &[OsString]) -> &str {
    option[0].to_str().and_then(|first| first.split('=').next()).unwrap_or_default()
}

impl CargoArguments {
    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&name_of(option)))
    }

    /// The values of an option that may be repeated, such as `--config`.
    pub fn values(&self, name: &str) -> Vec<OsString> {
        let value = |option: &Vec<OsString>| {
            let joined = || Some(option[0].to_str()?.split_once('=')?.1.into());
            option.get(1).cloned().or_else(joined)
        };
        self.options.iter().filter(|option| name_of(option) == name).filter_map(value).collect()
    }

    /// The value of an option such as `--manifest-path`.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.values(name).pop().map(PathBuf::from)
    }

    pub fn names_only_programs(&self) -> bool {
        self.has(&["--bin", "--bins"])
            && !self.has(&["--lib", "--example", "--examples", "--all-targets"])
    }

    pub fn is_quiet(&self) -> bool {
        self.has(&["-q", "--quiet"])
    }

    fn options_where(&self, is_kept: impl Fn(&str) -> bool) -> Vec<OsString> {
        self.options.iter().filter(|option| is_kept(name_of(option))).flatten().cloned().collect()
    }

    /// The options that affect how dependencies are resolved.
    pub fn for_resolving(&self) -> Vec<OsString> {
        self.options_where(|name| {
            ["--config", "--offline", "--frozen", "--locked", "-Z"].contains(&name)
        })
    }

    /// The arguments to pass on to Cargo. `--manifest-path` and `--target-dir` are left out,
    /// because the `Workspace` already accounts for them.
    pub fn passed_on(&self) -> Vec<OsString> {
        let options =
            self.options_where(|name| !["--manifest-path", "--target-dir"].contains(&name));
        [options, self.trailing.clone()].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_line(line: &str) -> (String, CargoArguments) {
        let (ours, cargo) = split(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        (text(ours), cargo)
    }

    fn text(words: Vec<OsString>) -> String {
        words.join(" ".as_ref()).to_string_lossy().into_owned()
    }

    #[test]
    fn ours_may_stand_among_cargos_but_not_among_the_programs() {
        let (ours, cargo) =
            split_line("run --release --groups io -p sim --trace --also=a -- --groups x");
        assert_eq!(ours, "run --groups io --trace --also=a");
        assert_eq!(text(cargo.passed_on()), "--release -p sim -- --groups x");

        let (ours, cargo) = split_line("run --bin a input --trace");
        assert_eq!(
            (ours.as_str(), text(cargo.passed_on()).as_str()),
            ("run", "--bin a input --trace")
        );
        assert_eq!(split_line("test filter --trace").0, "test --trace");

        let (ours, cargo) = split_line("nextest run -Eall() --trace -P ci");
        assert_eq!((&*ours, &*text(cargo.passed_on())), ("nextest run --trace", "-E all() -P ci"));
    }

    #[test]
    fn short_options_may_be_run_together() {
        for line in ["run -qrp sim --trace a", "run -qrpsim --trace a", "run -q -rp=sim --trace a"]
        {
            let (ours, cargo) = split_line(line);
            assert_eq!((&*ours, &*text(cargo.passed_on())), ("run --trace", "-q -r -p sim a"));
            assert!(cargo.is_quiet());
        }
    }

    #[test]
    fn the_manifest_and_the_target_folder_are_set_aside() {
        let (_, cargo) =
            split_line("build --frozen --manifest-path=a/Cargo.toml --target-dir out -r");
        assert_eq!(text(cargo.passed_on()), "--frozen -r");
        assert_eq!(cargo.path("--manifest-path"), Some("a/Cargo.toml".into()));
        assert_eq!(cargo.path("--target-dir"), Some("out".into()));
        assert_eq!(text(cargo.for_resolving()), "--frozen");
    }
}
