//! The command line with which Cargo calls the compiler.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::build::VARIABLE_PREFIX;

const FIRST_OPTION: &str = "--crate-name";

/// One call of the compiler for one crate.
#[derive(Clone)]
pub struct Invocation {
    /// The user's wrappers, and then the compiler.
    programs: Vec<OsString>,
    pub arguments: Vec<String>,
    /// Where the crate's root file stands among the arguments.
    root: usize,
    /// Whether Cargo passed the arguments in a file, because they were too long.
    is_too_long: bool,
}

/// Makes a command of `words`, without the environment variables that only the wrapper needs. A
/// cache such as sccache would recompile whenever they changed.
pub fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with(VARIABLE_PREFIX) {
            command.env_remove(name);
        }
    }
    command
}

/// A path as the compiler writes it in its dependency file.
pub fn escaped(path: &Path) -> String {
    path.to_string_lossy().replace(' ', "\\ ")
}

impl Invocation {
    /// `None` if this is not how Cargo compiles a crate. It also asks the compiler questions, and
    /// so do build scripts.
    pub fn parse(words: &[OsString]) -> Option<Self> {
        let file = words.last()?.to_str()?.strip_prefix('@');
        let (programs, arguments): (_, Vec<String>) = match file {
            Some(file) => {
                let text = fs::read_to_string(file).ok()?;
                (&words[..words.len() - 1], text.lines().map(str::to_owned).collect())
            }
            None => {
                let (programs, rest) =
                    words.split_at(words.iter().position(|w| w == FIRST_OPTION)?);
                (
                    programs,
                    rest.iter()
                        .map(|word| word.to_str().map(str::to_owned))
                        .collect::<Option<_>>()?,
                )
            }
        };
        // Cargo writes `--crate-name NAME`, then options of the form `--name=value`, then the file.
        let root = 2 + arguments.iter().skip(2).position(|word| !word.starts_with('-'))?;
        let is_too_long = file.is_some();
        let found = Self { programs: programs.to_vec(), arguments, root, is_too_long };
        let is_cargos = found.arguments[0] == FIRST_OPTION
            && !programs.is_empty()
            && found.value("--emit")?.contains("dep-info")
            && found.value("--error-format") == Some("json")
            && found.value("--out-dir").is_some();
        is_cargos.then_some(found)
    }

    /// The compiler itself, with no wrapper.
    pub fn compiler(&self) -> &OsString {
        &self.programs[self.programs.len() - 1]
    }

    /// Each value of an option, with the index of the argument that holds it.
    fn find<'a>(&'a self, option: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        self.arguments.iter().enumerate().filter_map(move |(index, word)| {
            match word.strip_prefix(option)? {
                "" => Some((index + 1, self.arguments.get(index + 1)?.as_str())),
                joined if option.starts_with("--") => Some((index, joined.strip_prefix('=')?)),
                joined => Some((index, joined)),
            }
        })
    }

    /// The values of an option such as `--cfg` or `-C`.
    pub fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.find(option).map(|(_, value)| value)
    }

    pub fn value<'a>(&'a self, option: &'a str) -> Option<&'a str> {
        self.values(option).next()
    }

    /// The value of `-C name=value`.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        self.values("-C").filter_map(|setting| setting.strip_prefix(name)?.strip_prefix('=')).last()
    }

    /// Replaces the values of an option for which `change` gives a new one.
    pub fn replace(&mut self, option: &str, change: impl Fn(&str) -> Option<String>) {
        let changes = self.find(option).filter_map(|(at, old)| Some((at, old.len(), change(old)?)));
        for (index, old_length, new) in changes.collect::<Vec<_>>() {
            let word = &mut self.arguments[index];
            word.replace_range(word.len() - old_length.., &new);
        }
    }

    pub fn add(&mut self, option: &str, value: impl Into<String>) {
        self.arguments.extend([option.to_owned(), value.into()]);
    }

    /// Makes optimised code keep its lines and the names of inlined functions, which samples need.
    ///
    /// This is not done through the profile, because build scripts can see that. Only Linux is sampled,
    /// and what Cargo builds for the build itself is not optimised.
    pub fn keep_debug_information(&mut self) {
        let is_sampled =
            self.value("--target").map_or(cfg!(target_os = "linux"), |it| it.contains("linux"));
        if is_sampled && self.is_optimised() && !self.has_type("proc-macro") {
            self.replace("-C", |it| it.starts_with("strip=").then(|| "strip=none".into()));
            if !matches!(self.codegen("debuginfo"), Some("1" | "2" | "limited" | "full")) {
                self.add("-C", "debuginfo=1");
            }
        }
    }

    /// Keeps the probes from pushing a function over the size up to which the compiler inlines it. Its limits at
    /// the highest level are 250, and 325 with `#[inline]`.
    pub fn make_room_for_probes(&mut self) {
        if self.codegen("opt-level") == Some("3") {
            self.tell_llvm("inline", "-inline-threshold=300 -inlinehint-threshold=375");
        }
    }

    /// Keeps the compiler from moving arithmetic and loads to where their value is first needed. That may be
    /// past the end of their function's probe, and without samples their time would then be the caller's.
    /// Samples follow such work wherever it is, so a sampled program is better left as Cargo would build it.
    pub fn keep_work_in_place(&mut self) {
        if self.is_optimised() {
            self.tell_llvm("instcombine-code-sinking", "-instcombine-code-sinking=false");
            self.tell_llvm("disable-machine-sink", "-disable-machine-sink");
        }
    }

    /// Adds options for LLVM, unless the user has given one on this subject or has chosen another back end.
    fn tell_llvm(&mut self, subject: &str, options: &str) {
        let is_own_choice =
            self.values("-C").any(|it| it.starts_with("llvm-args") && it.contains(subject))
                || self.values("-Z").any(|it| it.starts_with("codegen-backend"));
        if !is_own_choice {
            self.add("-C", format!("llvm-args={options}"));
        }
    }

    pub fn is_optimised(&self) -> bool {
        self.codegen("opt-level").is_some_and(|level| level != "0")
    }

    /// Turns every lint off.
    pub fn allow_lints(&mut self) {
        self.replace("--cap-lints", |_| Some("allow".into()));
        if self.value("--cap-lints").is_none() {
            self.add("--cap-lints", "allow");
        }
    }

    pub fn crate_name(&self) -> &str {
        &self.arguments[1]
    }

    /// The crate's root file. It is relative for a member of the workspace.
    pub fn root(&self) -> &Path {
        self.arguments[self.root].as_ref()
    }

    pub fn set_root(&mut self, path: &Path) {
        self.arguments[self.root] = path.to_string_lossy().into_owned();
    }

    /// Whether it is built as a test, with the standard harness or without.
    pub fn is_test(&self) -> bool {
        self.arguments.iter().any(|word| word == "--test")
            || self.values("--cfg").any(|cfg| cfg == "test")
    }

    pub fn has_type(&self, crate_type: &str) -> bool {
        self.values("--crate-type").any(|given| given == crate_type)
    }

    pub fn out_folder(&self) -> &Path {
        self.value("--out-dir").unwrap_or_default().as_ref()
    }

    /// The file in which the compiler tells Cargo what the crate was made from.
    pub fn dependency_file(&self) -> PathBuf {
        let suffix = self.codegen("extra-filename").unwrap_or_default();
        self.out_folder().join(format!("{}{suffix}.d", self.crate_name()))
    }

    /// The files of the crate's direct dependencies.
    pub fn dependencies(&self) -> impl Iterator<Item = &Path> {
        self.values("--extern").filter_map(|it| Some(Path::new(it.split_once('=')?.1)))
    }

    /// The file of the direct dependency whose crate has this name, however it is renamed.
    pub fn dependency(&self, name: &str) -> Option<&Path> {
        let prefix = format!("lib{name}-");
        self.dependencies().find(|file| {
            file.file_name().is_some_and(|file| file.to_string_lossy().starts_with(&prefix))
        })
    }

    /// The command to run. `scratch` is a folder for the arguments, if they need a file.
    pub fn command(&self, scratch: &Path) -> std::io::Result<Command> {
        let mut command = command(&self.programs);
        if self.is_too_long {
            let file = scratch.join("arguments");
            fs::write(&file, self.arguments.join("\n"))?;
            command.arg(format!("@{}", file.display()));
        } else {
            command.args(&self.arguments);
        }
        // A procedural macro may link an instrumented library, and must not record.
        command.env("TAU_PROFILE", "0");
        Ok(command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Invocation> {
        Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn options_are_read_and_changed_in_each_spelling() {
        let mut found = parse(
            "sccache rustc --crate-name a --edition=2021 src/lib.rs --error-format=json \
             --emit=dep-info,link -C extra-filename=-1 --out-dir out -Cpanic=abort \
             --extern pool=out/librayon-2.rmeta --target-cpu x --cap-lints warn",
        )
        .unwrap();
        assert_eq!(
            (found.compiler().to_str(), found.root().to_str()),
            (Some("rustc"), Some("src/lib.rs"))
        );
        assert_eq!((found.codegen("panic"), found.value("--target")), (Some("abort"), None));
        assert_eq!(found.dependency_file(), Path::new("out/a-1.d"));
        assert_eq!(found.dependency("rayon"), Some("out/librayon-2.rmeta".as_ref()));
        found.allow_lints();
        found.replace("--emit", |_| Some("metadata".into()));
        assert!(found.values("--cap-lints").eq(["allow"]));
        assert_eq!(found.arguments[5], "--emit=metadata");
    }

    #[test]
    fn the_limits_for_inlining_rise_only_at_the_highest_level_and_never_against_the_users() {
        for (flags, is_raised) in [
            ("-C opt-level=3", true),
            ("-C opt-level=s", false),
            ("-C opt-level=3 -Cllvm-args=-inline-threshold=10", false),
        ] {
            let line = "rustc --crate-name a lib.rs --error-format=json --emit=dep-info,link --out-dir out";
            let mut found = parse(&format!("{line} {flags}")).unwrap();
            found.make_room_for_probes();
            assert_eq!(found.codegen("llvm-args").is_some_and(|it| it.contains("=300")), is_raised);
        }
    }

    #[test]
    fn questions_and_the_probes_of_build_scripts_are_no_crates() {
        for line in [
            "rustc -vV",
            "rustc - --crate-name ___ --print=file-names --crate-type bin",
            "rustc --crate-name probe --out-dir out --emit=dep-info,metadata src/probe.rs",
        ] {
            assert!(parse(line).is_none(), "{line}");
        }
    }
}
