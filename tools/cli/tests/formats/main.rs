//! A run of each format version, which every release must read whole.
//!
//! The runs were made by `every-record` and never change. In `VERSION.txt`, each line that starts
//! with `$` is a command, and what it prints follows. `UPDATE_FORMATS=1` rewrites that after a
//! change of wording or layout; no figure may change.

use std::fs;

use tau_testkit::{binary, command, scratch, workspace};

const VERSIONS: [&str; 2] = ["version-1", "version-2"];

#[test]
fn a_run_of_every_version_opens_whole() {
    for version in VERSIONS {
        let (kept, copy) = (workspace().join("tools/cli/tests/formats").join(version), scratch());
        fs::create_dir(copy.path().join(version)).unwrap();
        for file in fs::read_dir(&kept).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.path().join(version).join(file.file_name())).unwrap();
        }
        let expected = fs::read_to_string(kept.with_extension("txt")).unwrap();
        let mut printed = String::new();
        for line in expected.lines().filter_map(|line| line.strip_prefix("$ ")) {
            let (program, arguments) = line.split_once(' ').unwrap();
            let mut command = command(binary(program), copy.path());
            let output = command.args(arguments.split(' ')).env("TZ", "UTC").output().unwrap();
            let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
            printed += &format!("$ {line}\n{}{}", stdout.unwrap(), stderr.unwrap());
            assert!(output.status.success(), "{printed}");
        }
        if std::env::var_os("UPDATE_FORMATS").is_some() {
            fs::write(kept.with_extension("txt"), printed).unwrap();
        } else {
            printed.lines().zip(expected.lines()).for_each(|(now, then)| assert_eq!(now, then));
            assert_eq!(printed.len(), expected.len());
        }
    }
}
