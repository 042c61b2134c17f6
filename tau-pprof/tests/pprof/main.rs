//! Tests of the text files, `open` and the `pprof` command.

mod command;
mod damage;
mod hatchet;
mod reading;
mod reference;
mod round_trip;

use std::fs;
use std::path::Path;

use tau_model::Profile;

const PPROF: &str = env!("CARGO_BIN_EXE_pprof");

/// A file of TAU's with this metric and these rows, each `name|calls subrs excl incl|groups`.
fn tau_file(metric: &str, rows: &[&str]) -> String {
    let mut text = format!("{} templated_functions_MULTI_{metric}\n", rows.len());
    text += "# Name Calls Subrs Excl Incl ProfileCalls\n";
    for row in rows {
        let mut parts = row.splitn(3, '|');
        let [name, figures, groups] = [(); 3].map(|()| parts.next().unwrap_or("TAU_USER"));
        text += &format!("\"{name}\" {figures} 0 GROUP=\"{groups}\" \n");
    }
    text + "0 aggregates\n"
}

fn save(folder: &Path, name: &str, contents: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn load(path: &Path) -> Profile {
    Profile::collect(&mut *tau_input::open(Some(path)).unwrap())
}

/// What `pprof` said.
struct Said {
    status: i32,
    stdout: String,
    stderr: String,
}

fn pprof(folder: &Path, arguments: &[&str]) -> Said {
    let output = tau_testkit::command(PPROF, folder).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let status = output.status.code().expect("no signal ends pprof");
    Said { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Said {
    /// The rows under the title that starts with `title`, with single spaces.
    #[track_caller]
    fn table(&self, title: &str) -> Vec<String> {
        let mut lines = self.stdout.lines().skip_while(|line| !line.starts_with(title));
        assert!(lines.next().is_some(), "no {title} in:\n{}{}", self.stdout, self.stderr);
        let is_rule = |line: &&str| line.starts_with("---");
        let rows = lines.skip(1).skip_while(|line| !is_rule(line)).skip(1);
        let rows = rows.take_while(|line| !line.is_empty() && !is_rule(line));
        rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }
}
