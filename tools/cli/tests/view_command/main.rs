//! `tau view` as a command: what it writes, what it refuses to overwrite, and how it serves.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use tau_testkit::{TempDir, binary, command, scratch, stdout_of};

const PROFILE: &str = "2 templated_functions_MULTI_TIME
# Name Calls Subrs Excl Incl ProfileCalls
\".TAU application\" 1 1 0 500 0 GROUP=\"TAU_DEFAULT\"
\"app::main [{src/main.rs} {1,0}]\" 1 0 500 500 0 GROUP=\"TAU_DEFAULT\"
0 aggregates
";

/// A workspace with a profile in it.
fn project() -> TempDir {
    let folder = scratch();
    fs::create_dir(folder.path().join("src")).unwrap();
    for (name, text) in [
        ("profile.0.0.0", PROFILE),
        ("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n[workspace]\n"),
        ("src/main.rs", "fn main() { loop {} }\n"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn view(folder: &Path, arguments: &[&str]) -> Command {
    let mut view = command(env!("CARGO_BIN_EXE_tau"), folder);
    view.arg("view").args(arguments);
    view
}

fn refusal(folder: &Path, arguments: &[&str]) -> String {
    let output = view(folder, arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{arguments:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn source_text_is_written_only_when_asked_for() {
    let folder = project();
    let plain = stdout_of(&mut view(folder.path(), &["-o", "-"]));
    assert!(plain.contains("\"part/source\"") && !plain.contains("\"part/source/0\""));
    let full = stdout_of(&mut view(folder.path(), &["-o", "-", "--with-source"]));
    assert!(full.contains("\"part/source/0\""));

    fs::write(folder.path().join("src/main.rs"), "fn other() {}\n").unwrap();
    let foreign = stdout_of(&mut view(folder.path(), &["-o", "-"]));
    assert!(!foreign.contains("\"part/source\""), "a workspace that did not run is left out");
    assert!(refusal(folder.path(), &["-o", "-", "--with-source"]).contains("--workspace"));
}

#[test]
fn later_files_of_another_tool_are_shown_without_our_trace_and_samples() {
    let folder = scratch();
    let mut planted = command(binary("planted"), folder.path());
    stdout_of(planted.args(["real", "parts"]).envs([("TAU_TRACE", "1"), ("TAU_RUN_ID", "ours")]));
    let run = folder.path().join("tau-runs/ours");
    tau_testkit::samples::write(&run, "inner");
    let parts = |folder: &Path| {
        let page = stdout_of(&mut view(folder, &["-o", "-"]));
        ["\"part/timeline\"", "\"part/samples\""].map(|part| page.contains(part))
    };
    assert_eq!([parts(folder.path()), parts(&run)], [[true; 2]; 2]);

    let theirs = folder.path().join("profile.0.0.0");
    fs::write(&theirs, PROFILE).unwrap();
    let later = SystemTime::now() + Duration::from_secs(60);
    fs::File::options().write(true).open(theirs).unwrap().set_modified(later).unwrap();
    assert_eq!(parts(folder.path()), [false; 2]);
}

#[test]
fn only_an_earlier_report_is_overwritten() {
    let folder = project();
    for _ in 0..2 {
        stdout_of(&mut view(folder.path(), &["-o", "report.html"]));
    }
    assert!(refusal(folder.path(), &["-o", "profile.0.0.0"]).contains("is not a report"));
    assert_eq!(fs::read_to_string(folder.path().join("profile.0.0.0")).unwrap(), PROFILE);
    assert!(refusal(folder.path(), &["-o", "src"]).contains("is a folder"));
    assert!(refusal(folder.path(), &["-o", "absent/report.html"]).contains("no such folder"));
    assert!(refusal(folder.path(), &["src", "-o", "new.html"]).contains("no profile here"));
    assert!(!folder.path().join("new.html").exists());
}

#[test]
fn a_damaged_run_is_shown_with_status_2() {
    let folder = project();
    fs::write(folder.path().join("profile.1.0.0"), &PROFILE[..90]).unwrap();
    assert!(refusal(folder.path(), &["-o", "report.html"]).contains("profile.1.0.0"));
    assert!(folder.path().join("report.html").exists());
}

#[test]
fn the_printed_address_serves_the_run() {
    let folder = project();
    let mut serve = view(folder.path(), &["--no-open"]);
    let mut server = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut fetch = || {
        let url = BufReader::new(server.stdout.take()?).lines().next()?.ok()?;
        let (host, path) = url.strip_prefix("http://")?.split_once('/')?;
        let mut stream = TcpStream::connect(host).ok()?;
        write!(stream, "GET /{path}run HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n")
            .ok()?;
        let mut response = String::new();
        stream.read_to_string(&mut response).ok().map(|_| response)
    };
    let response = fetch();
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(response.unwrap().contains("\"app::main\""));
}

#[test]
fn the_advice_to_give_workers_can_be_followed() {
    let folder = project();
    let scaling = ["-o", "-", "--scaling", "."];
    assert!(refusal(folder.path(), &scaling).contains("--workers"));
    let page = stdout_of(view(folder.path(), &scaling).args(["--workers", "2,1"]));
    assert!(page.contains("\"part/scaling\""));
}

#[cfg(unix)]
#[test]
fn the_browser_is_not_given_the_token() {
    use std::os::unix::fs::PermissionsExt;

    let folder = project();
    let (browser, pipe) = (folder.path().join("browser"), folder.path().join("pipe"));
    stdout_of(Command::new("mkfifo").arg(&pipe));
    fs::write(&browser, "#!/bin/sh\necho \"$1\" >pipe\n").unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let mut serve = view(folder.path(), &[]);
    serve.env("BROWSER", browser).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server = serve.spawn().unwrap();
    let printed = BufReader::new(server.stdout.take().unwrap()).lines().next();
    // If no browser was started, this line gives the advice on SSH, and nobody writes to the pipe.
    let said = BufReader::new(server.stderr.take().unwrap()).lines().next();
    let given = said.filter(|line| line.as_ref().is_ok_and(|line| line.contains("serving")));
    let given = given.map(|_| fs::read_to_string(pipe).unwrap());
    server.kill().unwrap();
    server.wait().unwrap();
    let (printed, given) = (printed.unwrap().unwrap(), given.unwrap());
    let (host, token) = printed.trim_end_matches('/').rsplit_once('/').unwrap();
    assert!(given.starts_with(host) && !given.contains(token), "{given}");
}
