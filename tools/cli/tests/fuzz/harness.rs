//! Runs commands on damaged input, under caps on time and memory.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use tau_testkit::{TempDir, binary, command};

use crate::mutate;

/// 10 s of processor time, 256 MB of memory, files of 100 MB, and no core dump.
const CAPS: &str = "ulimit -t 10; ulimit -d 262144; ulimit -f 200000; ulimit -c 0";
/// A command that takes no processor time can still hang.
const PATIENCE: Duration = Duration::from_secs(600);

/// The numbers of the cases to try: the first `usual`, or those in `TAU_TEST_FUZZ=FROM..TO`.
pub fn cases(usual: u64) -> impl Iterator<Item = (u64, Rng)> {
    let chosen = std::env::var("TAU_TEST_FUZZ").ok().map(|range| {
        let ends = range.split_once("..").and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        ends.expect("TAU_TEST_FUZZ is a range such as 0..5000")
    });
    let (from, to) = chosen.unwrap_or((0, usual));
    (from..to).map(|case| (case, Rng::with_seed(case)))
}

/// One of our programs with the words of `line`, under the caps. The name `out` is free for it.
pub fn capped(folder: &Path, line: &str) -> Command {
    let _ = fs::remove_file(folder.join("out")).or_else(|_| fs::remove_dir_all(folder.join("out")));
    let mut words = line.split(' ');
    let mut shell = command("sh", folder);
    shell.env_remove("RUST_BACKTRACE").args(["-c", &format!("{CAPS}; exec \"$0\" \"$@\"")]);
    shell.arg(binary(words.next().expect("a program"))).args(words);
    shell
}

/// The exit status and the standard error, or what is wrong with how the command ended.
pub fn outcome(command: &mut Command) -> Result<(i32, String), String> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, (tell, told)) = (child.stderr.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        let mut said = Vec::new();
        stderr.read_to_end(&mut said).map(|_| tell.send(said))
    });
    let said = told.recv_timeout(PATIENCE).inspect_err(|_| child.kill().unwrap());
    let (said, status) = (said.unwrap_or_default(), child.wait().unwrap());
    let said: String = String::from_utf8_lossy(&said).chars().take(1000).collect();
    match status.code() {
        Some(code @ 0..=2) if !said.contains("panicked") => Ok((code, said)),
        _ => Err(format!("{status}: {said}")),
    }
}

/// A command that fails even on sound input would test nothing.
pub fn assert_works(command: &mut Command) {
    let (status, said) = outcome(command).unwrap();
    assert_eq!(status, 0, "{command:?}: {said}");
}

/// Fails if there are any faults, and shows each kind once.
#[derive(Default)]
pub struct Faults(Vec<(String, String)>);

impl Faults {
    /// Returns whether the command met a fault of a new kind.
    pub fn check(&mut self, case: u64, command: &mut Command) -> bool {
        let Err(fault) = outcome(command) else { return false };
        let kind = fault.split_once("panicked at").map_or(&*fault, |(_, place)| place);
        let kind = kind.lines().next().unwrap_or_default().to_owned();
        let is_new = self.0.iter().all(|(known, _)| *known != kind);
        if is_new {
            let words: Vec<_> = command.get_args().skip(2).collect();
            let (words, folder) = (format!("{words:?}"), command.get_current_dir());
            self.0.push((kind, format!("case {case} in {folder:?}: {words:.300}: {fault}")));
        }
        is_new
    }

    pub fn assert_none(self) {
        let faults: Vec<_> = self.0.into_iter().map(|(_, fault)| fault).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

/// All the files below a folder, in order.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().unwrap().map(|e| e.unwrap().path()).collect();
    entries.sort();
    entries
        .into_iter()
        .flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] })
        .collect()
}

/// Gives each of `lines` in turn the files in `sample`'s folder `in`, with one of those damaged
/// whose names hold `part`. The input of each fault is kept, and the message says where.
pub fn fuzz(sample: &TempDir, part: &str, lines: &[&str], usual_cases: u64) {
    let folder = sample.path();
    let given = files(&folder.join("in"));
    let mut targets = given.clone();
    targets.retain(|path| path.file_name().unwrap().to_string_lossy().contains(part));
    assert_works(&mut capped(folder, lines[0]));
    let mut faults = Faults::default();
    for (case, mut random) in cases(usual_cases) {
        // What a command has cached would spare the next one the damage.
        let cached = files(&folder.join("in")).into_iter().filter(|path| !given.contains(path));
        cached.for_each(|path| fs::remove_file(path).unwrap());
        let path = &targets[random.usize(..targets.len())];
        let whole = fs::read(path).unwrap();
        let mut damaged = whole.clone();
        mutate::file(&mut damaged, &mut random);
        fs::write(path, damaged).unwrap();
        if faults.check(case, &mut capped(folder, lines[case as usize % lines.len()])) {
            let kept = tau_testkit::scratch().keep();
            Command::new("cp").arg("-R").args([&folder.join("in"), &kept]).status().unwrap();
            eprintln!("the input of case {case} is in {}", kept.display());
        }
        fs::write(path, whole).unwrap();
    }
    faults.assert_none();
}
