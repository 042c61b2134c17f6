//! `tau snapshot`, `tau top` and `tau stacks` on the example service, while it runs and once it is
//! killed.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tau_testkit::{TempDir, binary, command, scratch, stdout_of};

/// The example, which is killed when this is dropped.
struct Service {
    process: Child,
    folder: TempDir,
}

impl Service {
    fn start(arguments: &[&str], settings: &[(&str, &str)]) -> Self {
        Self::start_by("service", arguments, settings)
    }

    fn start_by(program: &str, arguments: &[&str], settings: &[(&str, &str)]) -> Self {
        let folder = scratch();
        let mut service = command(binary(program), folder.path());
        // It must outlast any test, however slow the machine is.
        service
            .args(arguments)
            .arg("--seconds=3600")
            .envs(settings.iter().copied())
            .stdout(Stdio::piped());
        let mut process = service.spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        assert_eq!(greeting, "serving\n");
        Self { process, folder }
    }

    fn kill(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
    }
}

fn tau(folder: &TempDir, line: &str) -> Command {
    let mut tau = command(env!("CARGO_BIN_EXE_tau"), folder.path());
    tau.args(line.split(' '));
    tau
}

fn json(folder: &TempDir, line: &str) -> Value {
    serde_json::from_str(&stdout_of(tau(folder, line).arg("--json"))).unwrap()
}

fn refusal(folder: &TempDir, line: &str) -> String {
    let output = tau(folder, line).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{line}");
    String::from_utf8(output.stderr).unwrap()
}

fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    list.as_array().unwrap().iter().find(|item| item["name"] == name)
}

/// What `look` finds in an interval of the length that it is given. The service gets as much of the
/// processor as the machine allows, so the intervals grow until one is long enough.
fn in_some_interval<T>(mut look: impl FnMut(&str) -> Option<T>) -> T {
    let mut lengths = (0..9).map(|step| format!("{}ms", 200 << step));
    lengths.find_map(|length| look(&length)).expect("no interval showed it")
}

fn a_snapshot_names_the_blocker(settings: &[(&str, &str)]) {
    let settings = [settings, &[("PROFILEDIR", "out")]].concat();
    let service = Service::start(&["--profile"], &settings);
    let (elsewhere, blocker) = in_some_interval(|length| {
        let (elsewhere, pid) = (scratch(), service.process.id());
        let mut snapshot = tau(&elsewhere, &format!("snapshot --pid {pid} --for {length}"));
        snapshot.output().unwrap().status.success().then_some(())?;
        let answer = json(&elsewhere, "async snapshot.tau");
        let orders = named(&answer["functions"], "service::routes::get_order")?;
        let blocker = named(&answer["blockers"], "service::auth::hash_password")?;
        (orders["completed"].as_u64() > Some(0)).then(|| (elsewhere, blocker.clone()))
    });
    assert_eq!(blocker["polled"]["name"], "service::auth::login");
    let slowest = json(&elsewhere, "slowest snapshot.tau");
    let orders = named(&slowest["functions"], "service::routes::get_order").unwrap();
    assert!(orders["p99"].as_f64() >= Some(1e6), "{orders}");
    let report = stdout_of(&mut tau(&elsewhere, "report snapshot.tau"));
    assert!(report.contains("hash_password") && !report.contains("PARTIAL"), "{report}");
    assert!(report.contains("tau async snapshot.tau"), "{report}");
}

#[test]
fn a_snapshot_of_the_service_names_what_blocks_its_workers() {
    a_snapshot_names_the_blocker(&[]);
}

#[test]
fn so_it_does_where_the_run_file_is_only_written_from_time_to_time() {
    a_snapshot_names_the_blocker(&[("TAU_SNAPSHOT", "100ms")]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_launcher_stands_for_the_process_that_it_started() {
    let service = binary("service");
    let launcher = Service::start_by("tau", &["run", "-o", "out", service.to_str().unwrap()], &[]);
    let stacks = json(&scratch(), &format!("stacks --pid {}", launcher.process.id()));
    assert!(!stacks["groups"].as_array().unwrap().is_empty(), "{stacks}");
}

#[test]
fn top_and_stacks_follow_the_service_to_its_death() {
    let mut service = Service::start(&["--profile"], &[]);
    let top = in_some_interval(|length| {
        let top = json(&service.folder, &format!("top --every {length}"));
        named(&top["functions"], "service::routes::get_order").is_some().then_some(top)
    });
    assert_eq!((&top["schema"], &top["running_count"]), (&"tau.top".into(), &1.into()));
    assert!(named(&top["functions"], "service::db::Pool::connect").is_none(), "{top}");
    assert_eq!(top["threads"][0]["frames"][0]["name"], "wait for clients");
    assert!(stdout_of(&mut tau(&service.folder, "stacks")).starts_with("Running."));

    service.kill();
    let stacks = stdout_of(&mut tau(&service.folder, "stacks"));
    assert!(stacks.starts_with("No final record.") && stacks.contains("wait for clients"));
    for command in ["stacks", "report", "async"] {
        let said = tau(&service.folder, command).output().unwrap();
        let said = String::from_utf8([said.stdout, said.stderr].concat()).unwrap();
        assert_eq!(said.matches("final record").count(), 1, "{said}");
        assert_eq!(said.contains("tau stacks"), command == "report", "{said}");
    }
    assert!(refusal(&service.folder, "snapshot --for 10ms").contains("recorded nothing meanwhile"));
    assert!(!service.folder.path().join("snapshot.tau").exists());
}

#[test]
fn mistakes_are_explained() {
    let service = Service::start(&[], &[]);
    let (folder, pid) = (&service.folder, service.process.id());
    assert!(refusal(folder, &format!("top --pid {pid}")).contains("started with --profile"));
    assert!(refusal(folder, "stacks").contains("holds no run"));
    assert!(refusal(folder, "stacks --pid 0").contains("does not run on this host"));
    assert!(refusal(folder, "snapshot --for soon").contains("such as 30s"));
}
