//! Tells our arguments from Cargo's and from the program's, which may come in any order.

use std::ffi::OsString;
use std::path::PathBuf;

/// Cargo's options that take a value, which may then look like anything.
const TAKE_VALUES: [&str; 21] = [
    "-p",
    "--package",
    "--exclude",
    "--bin",
    "--example",
    "--test",
    "--bench",
    "-F",
    "--features",
    "--profile",
    "--target",
    "--target-dir",
    "--artifact-dir",
    "--manifest-path",
    "--lockfile-path",
    "-j",
    "--jobs",
    "--color",
    "--config",
    "--message-format",
    "-Z",
];

/// The Cargo commands that we stand in for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Run,
    Build,
    Test,
    Bench,
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Build => "build",
            Self::Test => "test",
            Self::Bench => "bench",
        }
    }
}

/// What is not ours on the command line of a [`Verb`].
#[derive(Debug, Default)]
pub struct CargoArguments {
    /// Each with its value, if that is a word of its own.
    options: Vec<Vec<OsString>>,
    /// The program's arguments, with their `--` if they have one.
    trailing: Vec<OsString>,
}

/// Splits off our own arguments, the subcommand first.
pub fn split(arguments: &[OsString]) -> (Vec<OsString>, CargoArguments) {
    let verbs = [Verb::Run, Verb::Build, Verb::Test, Verb::Bench];
    let mut cargo = CargoArguments::default();
    let Some(verb) =
        verbs.into_iter().find(|verb| arguments.first().is_some_and(|first| first == verb.name()))
    else {
        return (arguments.to_vec(), cargo);
    };
    let definition = super::definition();
    let flags =
        || definition.find_subcommand(verb.name()).into_iter().flat_map(|c| c.get_arguments());
    let (mut ours, mut rest) = (arguments[..1].to_vec(), arguments[1..].to_vec());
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
        let takes_value = flag.map_or(TAKE_VALUES.contains(&name), |flag| {
            flag.get_action().takes_values() && !flag.is_require_equals_set()
        });
        let has_value = rest.get(1).is_some_and(|next| !next.to_string_lossy().starts_with("--"));
        let option = rest.drain(..=usize::from(takes_value && name == first && has_value));
        if flag.is_some() || ["-h", "--help"].contains(&name) {
            ours.extend(option);
        } else {
            cargo.options.push(option.collect());
        }
    }
    cargo.trailing = rest;
    (ours, cargo)
}

/// `-rpsim` as `-r`, `-p` and `sim`; `None` for any other kind of word.
fn short_options(word: &str) -> Option<Vec<OsString>> {
    let letters = word.strip_prefix('-').filter(|rest| rest.len() > 1 && !rest.starts_with('-'))?;
    let (letter, rest) = letters.split_at_checked(1)?;
    let first = format!("-{letter}");
    let rest = match TAKE_VALUES.contains(&&*first) {
        true => rest.strip_prefix('=').unwrap_or(rest).to_owned(),
        false => format!("-{rest}"),
    };
    Some(vec![first.into(), rest.into()])
}

fn name_of(option: &[OsString]) -> &str {
    option[0].to_str().and_then(|first| first.split('=').next()).unwrap_or_default()
}

impl CargoArguments {
    fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&name_of(option)))
    }

    /// The value of an option such as `--manifest-path`.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let option = self.options.iter().rfind(|option| name_of(option) == name)?;
        let joined = || Some(option[0].to_str()?.split_once('=')?.1.into());
        option.get(1).map(PathBuf::from).or_else(joined)
    }

    /// The package that is named, if one is.
    pub fn package(&self) -> Option<String> {
        let named = self.path("-p").or_else(|| self.path("--package"))?;
        Some(named.to_str()?.split('@').next()?.to_owned())
    }

    /// Whether the lock file must be up to date. The copy's never is, since it gains the runtime.
    pub fn is_locked(&self) -> bool {
        self.has(&["--locked", "--frozen"])
    }

    pub fn is_quiet(&self) -> bool {
        self.has(&["-q", "--quiet"])
    }

    /// Whether a test or benchmark is only built.
    pub fn is_no_run(&self) -> bool {
        self.has(&["--no-run"])
    }

    /// The options that hold for the shadow copy, without those that are `left_out`.
    fn options_without(&self, left_out: &[&str]) -> Vec<OsString> {
        let is_kept = |option: &&Vec<OsString>| {
            !["--manifest-path", "--target-dir", "--locked", "--frozen"]
                .iter()
                .chain(left_out)
                .any(|name| *name == name_of(option))
        };
        let offline =
            (self.has(&["--frozen"]) && !self.has(&["--offline"])).then(|| "--offline".into());
        self.options.iter().filter(is_kept).flatten().cloned().chain(offline).collect()
    }

    /// Those that bear on how dependencies are resolved.
    pub fn for_resolving(&self) -> Vec<OsString> {
        let settings = self.options.iter().filter(|option| name_of(option) == "--config").flatten();
        settings
            .cloned()
            .chain(self.has(&["--offline", "--frozen"]).then(|| "--offline".into()))
            .collect()
    }

    /// The subcommand and arguments that build what `verb` needs, and run nothing. `default_run` is
    /// the program that the package runs unless another is named.
    pub fn for_building(
        &self,
        verb: Verb,
        default_run: Option<&str>,
    ) -> (&'static str, Vec<OsString>) {
        let mut options = self.options_without(&["--message-format", "--no-run", "--doc"]);
        match verb {
            Verb::Run if self.has(&["--bin", "--example"]) => ("build", options),
            Verb::Run => {
                options.push(default_run.map_or("--bins".into(), |n| format!("--bin={n}")).into());
                ("build", options)
            }
            Verb::Build => ("build", options),
            Verb::Test | Verb::Bench => {
                options.extend(self.has(&["--doc"]).then(|| "--lib".into()));
                options.push("--no-run".into());
                (verb.name(), options)
            }
        }
    }

    /// The arguments of the command that the user asked for.
    pub fn for_running(&self) -> Vec<OsString> {
        [self.options_without(&[]), self.trailing.clone()].concat()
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
        assert_eq!(text(cargo.for_running()), "--release -p sim -- --groups x");
        assert_eq!(text(cargo.for_building(Verb::Run, None).1), "--release -p sim --bins");

        let (ours, cargo) = split_line("run --bin a input --trace");
        assert_eq!(
            (ours.as_str(), text(cargo.for_running()).as_str()),
            ("run", "--bin a input --trace")
        );
        assert_eq!(split_line("test filter --trace").0, "test --trace");
    }

    #[test]
    fn short_options_may_be_run_together() {
        for line in ["run -qrp sim --trace a", "run -qrpsim --trace a", "run -q -rp=sim --trace a"]
        {
            let (ours, cargo) = split_line(line);
            assert_eq!((&*ours, &*text(cargo.for_running())), ("run --trace", "-q -r -p sim a"));
            assert_eq!(text(cargo.for_building(Verb::Run, Some("s")).1), "-q -r -p sim --bin=s");
            assert!(cargo.is_quiet() && cargo.package().unwrap() == "sim");
        }
    }

    #[test]
    fn what_names_the_real_workspace_is_kept_from_the_copy() {
        let (_, cargo) =
            split_line("build --frozen --manifest-path=a/Cargo.toml --target-dir out -r");
        assert_eq!(text(cargo.for_running()), "-r --offline");
        assert_eq!(cargo.path("--manifest-path"), Some("a/Cargo.toml".into()));
        assert_eq!(cargo.path("--target-dir"), Some("out".into()));
        assert!(cargo.is_locked());
    }
}
