//! Secrets reach no file, and arguments reach nothing that is made to be passed on.

use std::fs;
use std::io::Read;
use std::path::Path;

use tau_testkit::{binary, scratch, stdout_of, workspace};

use crate::tau;

/// All the files in a folder, one after the other.
fn contents(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    }
}

/// What `run` gives in each format that holds metadata as plain text.
fn exports(folder: &Path, run: &str, options: &[&str]) -> [String; 3] {
    ["callgrind", "tau-profile", "otf2"].map(|format| {
        let convert = ["convert", run, "--force", "--to", format, "-o", format];
        stdout_of(tau(folder, &convert).args(options));
        contents(&folder.join(format))
    })
}

/// The data in an HTML file, which is in Base64 after gzip.
fn data_of_page(page: &str) -> String {
    use base64::Engine;
    let words = page.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
    let packed = words.filter_map(|word| base64::prelude::BASE64_STANDARD.decode(word).ok());
    let mut data = Vec::new();
    packed.for_each(|bytes| _ = flate2::read::GzDecoder::new(&*bytes).read_to_end(&mut data));
    String::from_utf8_lossy(&data).into_owned()
}

#[test]
fn a_password_reaches_no_file_and_arguments_are_passed_on_only_if_asked() {
    let folder = scratch();
    let at = folder.path();
    for (run, input) in [("old", "first-input"), ("new", "second-input")] {
        let mut command = tau(at, &["run", "-q", "--trace", "-o", run, "--"]);
        command.arg(binary("sampled")).args(["turns", "1", input, "--password=hunter2"]);
        command.args(["--api-key", "hunter2", "db://me:hunter2@host"]).env("TAU_MINE", "hunter2");
        stdout_of(&mut command);
        let stored = contents(&at.join(run));
        assert!(!stored.contains("hunter2"));
        assert!(stored.contains("input --password=*** --api-key *** db://me:***@host"));
    }
    for (options, is_shown) in [(&[][..], false), (&["--with-arguments"], true)] {
        let markdown = stdout_of(tau(at, &["diff", "old", "new", "--markdown"]).args(options));
        assert!(markdown.contains("differ in arguments"), "{markdown}");
        let page = stdout_of(tau(at, &["view", "new", "--baseline=old", "-o", "-"]).args(options));
        for text in exports(at, "new", options).into_iter().chain([markdown, data_of_page(&page)]) {
            assert_eq!(text.contains("-input"), is_shown, "{text}");
        }
    }
    assert!(stdout_of(&mut tau(at, &["diff", "old", "new"])).contains("first-input"));
    let same = stdout_of(&mut tau(at, &["diff", "new", "new", "--markdown"]));
    assert!(!same.contains("arguments"), "{same}");
}

#[test]
fn a_password_in_a_run_of_version_1_is_not_passed_on() {
    let folder = scratch();
    let (at, run) = (folder.path(), folder.path().join("tau-runs/old"));
    fs::create_dir_all(&run).unwrap();
    for file in workspace().join("tools/cli/tests/formats/version-1").read_dir().unwrap() {
        let path = file.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        // The first string after the key is the program's path. Its end becomes the argument.
        if let Some(key) = memchr::memmem::find(&bytes, b"Command Line") {
            let program = key + memchr::memmem::find(&bytes[key..], b"every-record").unwrap();
            bytes[program..][..12].copy_from_slice(b"a --pw=hunt2");
        }
        fs::write(run.join(path.file_name().unwrap()), bytes).unwrap();
    }
    let printed = [stdout_of(&mut tau(at, &["runs", "--json"]))];
    for text in exports(at, ".", &["--with-arguments"]).into_iter().chain(printed) {
        assert!(text.contains("--pw=***") && !text.contains("hunt2"), "{text}");
    }
}
