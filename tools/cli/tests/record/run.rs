//! `tau run`.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use tau_model::{Profile, runfile};
use tau_testkit::{TempDir, binary, scratch, stdout_of, tool};

use crate::{outcome, run_heat, tau};

#[test]
fn a_mistyped_group_is_named_once() {
    let folder = scratch();
    let (_, _, stderr) = outcome(&mut run_heat(folder.path(), &["--profile", "feild"], 1));
    assert_eq!(stderr.matches("`feild`").count(), 1, "{stderr}");
}

#[test]
fn the_chosen_groups_are_recorded_and_summarised() {
    let folder = scratch();
    let (status, stdout, stderr) =
        outcome(&mut run_heat(folder.path(), &["--profile", "field", "--trace", "-o", "a/b"], 3));
    assert_eq!(status, Some(0));
    assert!(stdout.starts_with("heat after 3 steps") && stdout.lines().count() == 1, "{stdout}");
    assert!(
        stderr.starts_with("tau: recorded a/b/tau-runs/") && stderr.contains("Field"),
        "{stderr}"
    );

    let run = runfile::find_run(&folder.path().join("a/b")).unwrap();
    let regions = runfile::open_trace(&run).unwrap().run.regions;
    let has = |group: &str| regions.iter().any(|region| region.groups == [group]);
    assert!(has("FIELD") && !has("IO"));
}

#[test]
fn the_programs_of_one_command_share_one_run() {
    let folder = scratch();
    let script = r#"mkdir sub; cd sub; "$0" --size 3 --steps 1; "$0" --size 3 --steps 1"#;
    stdout_of(tau(folder.path(), &["run", "sh", "-c", script]).arg(binary("heat")));
    let [run] = &runfile::list_runs(folder.path())[..] else { panic!("not one run") };
    assert_eq!(
        Profile::collect(&mut runfile::open_profile(&run.path).unwrap()).run.processes.len(),
        2
    );
}

#[test]
fn the_environment_follows_the_options() {
    let folder = scratch();
    let seen = |options: &[&str], inherited: &[(&str, &str)]| {
        let mut command = tau(folder.path(), &["run"]);
        let script = "echo $TAU_PROFILE/$TAU_GROUPS/$TAU_TRACE/$TAU_RUN_ID";
        stdout_of(
            command.args(options).args(["--", "sh", "-c", script]).envs(inherited.iter().copied()),
        )
    };
    let inherited = [("TAU_GROUPS", "io"), ("TAU_RUN_ID", "mine")];
    assert_eq!(seen(&[], &inherited), "1/io//mine\n");
    assert_eq!(seen(&["--profile", "--trace"], &inherited), "1//1/mine\n");
    assert_eq!(seen(&["--groups", "viz"], &inherited), "1/viz//mine\n");
    assert_eq!(seen(&[], &[("tau_run_id", "mine")]), "1///mine\n");
    assert_eq!(seen(&["--profile=a+m"], &[("PMI_RANK", "0")]), "1/a+m//\n");
}

#[test]
fn the_status_is_the_programs_and_silence_is_explained() {
    let folder = scratch();
    stdout_of(&mut run_heat(folder.path(), &[], 1));
    let (status, _, stderr) =
        outcome(&mut tau(folder.path(), &["run", "--", "sh", "-c", "exit 7"]));
    assert_eq!(status, Some(7));
    assert!(stderr.starts_with("tau: nothing was recorded: sh ran only shells"), "{stderr}");
    assert!(stderr.contains("cleared the environment"), "{stderr}");

    let killed = tau(folder.path(), &["run", "sh", "-c", "kill -TERM $$"]).output().unwrap();
    assert_eq!(killed.status.signal(), Some(libc::SIGTERM));
    for quiet in [&[][..], &["-q"]] {
        let (status, _, stderr) = outcome(tau(folder.path(), &["run"]).args(quiet).arg("./absent"));
        assert!(
            status == Some(127) && stderr.starts_with("tau: cannot start ./absent"),
            "{stderr}"
        );
    }

    let blocked = scratch();
    std::fs::write(blocked.path().join("tau-runs"), "").unwrap();
    let (status, _, stderr) = outcome(&mut run_heat(blocked.path(), &[], 1));
    assert!(status == Some(0) && stderr.contains("heat has the profiler in it, but"), "{stderr}");
}

#[test]
fn the_time_of_a_script_outside_its_programs_is_not_seen() {
    for (script, options) in [("sleep 1; ls; sleep 1", "run"), ("ls; sleep 2; ls", "run -q")] {
        let folder = scratch();
        let options = Vec::from_iter(options.split(' '));
        stdout_of(tau(folder.path(), &options).args(["sh", "-c", script]));
        let summary = stdout_of(&mut tau(folder.path(), &["summary", "--json"]));
        let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
        let (wall, part) = (summary["wall"].as_f64().unwrap(), &summary["time"][0]);
        assert_eq!(part["use"], "not_seen", "{summary:#}");
        assert!((2e9..=wall).contains(&part["time"].as_f64().unwrap()), "{summary:#}");
        assert!(summary["notes"].to_string().contains("only sh itself"), "{summary:#}");
    }
}

#[test]
fn a_helper_is_left_out_only_in_a_script_and_tau_io_says_so() {
    let io_of = |command: &[&str]| {
        let folder = scratch();
        stdout_of(tau(folder.path(), &["run", "-q"]).args(command).stdin(Stdio::null()));
        stdout_of(&mut tau(folder.path(), &["io"]))
    };
    let (alone, in_script) = (io_of(&["tee", "copy"]), io_of(&["sh", "-c", "ls | tee copy"]));
    assert!(alone.contains("/copy") && !alone.contains("Not seen"), "{alone}");
    assert!(in_script.contains("Not seen: what sh itself and helpers"), "{in_script}");
}

/// `tau run` on a script that has said that it is ready, and the rest of the script's output.
fn waiting_script(folder: &TempDir, script: &str) -> (Child, impl Read + use<>) {
    let mut command = tau(folder.path(), &["run", "python3", "-u", "-c", script]);
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    (child, output)
}

fn send(signal: i32, to: &Child) {
    stdout_of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", to.id())]));
}

#[test]
fn signals_reach_the_program() {
    let (folder, Some(_)) = (scratch(), tool("python3")) else { return };
    for signal in [libc::SIGTERM, libc::SIGUSR1] {
        let script = format!(
            "import os, signal, time\nsignal.signal({signal}, lambda n, _: os._exit(n))\nprint()\ntime.sleep(120)"
        );
        let (mut child, _output) = waiting_script(&folder, &script);
        send(signal, &child);
        assert_eq!(child.wait().unwrap().code(), Some(signal));
    }
}

#[test]
fn a_signal_for_the_whole_group_reaches_the_program_once() {
    let (folder, Some(_)) = (scratch(), tool("python3")) else { return };
    let script = "import os, signal, time\nsignal.signal(signal.SIGTERM, lambda *_: os.write(1, b'term '))\n\
                  signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))\nprint()\ntime.sleep(120)";
    let (mut child, output) = waiting_script(&folder, script);
    for target in [format!("-{}", child.id()), child.id().to_string()] {
        std::thread::sleep(std::time::Duration::from_millis(500));
        stdout_of(Command::new("sh").args(["-c", &format!("kill -TERM {target}")]));
    }
    std::thread::sleep(std::time::Duration::from_millis(500));
    send(libc::SIGUSR1, &child);
    assert!(child.wait().unwrap().success());
    assert_eq!(std::io::read_to_string(output).unwrap(), "term term ");
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_tau_leaves_no_program_behind() {
    let (folder, Some(_)) = (scratch(), tool("python3")) else { return };
    let (mut child, output) =
        waiting_script(&folder, "import time\nprint()\ntime.sleep(60)\nprint('alive')");
    send(libc::SIGKILL, &child);
    child.wait().unwrap();
    assert_eq!(std::io::read_to_string(output).unwrap(), "");
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = scratch();
    let script = r#"trap '' HUP; exec "$0" run sh -c 'kill -HUP $$; echo alive'"#;
    let mut shell = tau_testkit::command("sh", folder.path());
    assert_eq!(stdout_of(shell.args(["-c", script, env!("CARGO_BIN_EXE_tau")])), "alive\n");
}

#[test]
fn under_a_launcher_the_ranks_share_a_run_and_one_summarises_it() {
    let folder = scratch();
    let rank = |rank| {
        let launcher = [("PMI_RANK", rank), ("PMI_SIZE", "2"), ("PMI_JOBID", "17")];
        outcome(run_heat(folder.path(), &[], 1).envs(launcher)).2
    };
    assert_eq!(rank("1"), "");
    let summary = rank("0");
    assert!(
        summary.starts_with("tau: recorded tau-runs/job-") && summary.contains("2 ranks"),
        "{summary}"
    );
}

#[test]
fn two_mpi_jobs_of_one_command_are_two_steps() {
    for mpi in tau_testkit::mpi::Mpi::launchers() {
        let job = tau_testkit::mpi::Job::new(&mpi);
        let launch = job.launch(2);
        let mut command = tau(job.folder(), &["run", "sh", "-c", r#""$@"; "$@""#, "sh"]);
        command.envs(launch.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.arg(launch.get_program()).args(launch.get_args());
        command.arg(binary("stress")).args(["calls", "1"]).env("MPIEXEC_PORT_RANGE", "41700:41799");
        let said = outcome(&mut command).2;
        let runs = runfile::list_runs(job.folder());
        let sizes = runs.iter().map(|run| runfile::run_files(&run.path).len());
        assert_eq!(sizes.collect::<Vec<_>>(), [2, 2], "{mpi}: {said}");
        assert_eq!(runs[1].id, format!("{}-step2", runs[0].id));
        assert_eq!(said.matches("tau: recorded").count(), 2, "{said}");
    }
}

#[test]
fn a_hang_counts_until_the_program_is_killed() {
    let folder = scratch();
    let mut command = tau(folder.path(), &["run", "--"]);
    command.arg(binary("scenario")).arg("hang").stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let hang = std::time::Duration::from_millis(200);
    std::thread::sleep(hang);
    stdout_of(Command::new("sh").args(["-c", "kill $0", &child.id().to_string()]));
    let _input = child.stdin.take();
    let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("Killed or crashed") && !said.contains("lower bounds"), "{said}");
    let run = runfile::find_run(folder.path()).unwrap();
    let Profile { run, locations } = Profile::collect(&mut runfile::open_profile(&run).unwrap());
    let stuck = locations[0].rows.iter().find(|row| run.region(row.region).name == "stuck");
    assert!(stuck.unwrap().totals.measures[0].inclusive > 0.9 * hang.as_nanos() as f64);
}
