use std::fs;
use std::path::Path;
use std::process::Command;

use tau_model::{EventKind, ProblemKind};
use tau_testkit::{scratch, stdout_of, tool};

use crate::sample::Sample;
use crate::{listing, read_all};

/// `otf2-print` can hang on a bad file.
fn otf2_print(options: &[&str], folder: &Path) -> Option<String> {
    let mut command = Command::new("timeout");
    command.arg("120").arg(tool("otf2-print")?).arg("-Werror").args(options);
    Some(stdout_of(command.arg(folder.join("traces.otf2"))))
}

#[test]
fn what_is_written_is_read_back() {
    for (seed, steps, limit) in [(1, 0, 1), (2, 60, 1), (3, 600, 100), (4, 30_000, 1 << 20)] {
        let (sample, folder) = (Sample::new(seed, steps), scratch());
        assert_eq!(sample.write(folder.path()), []);
        let (run, events) = read_all(tau_otf2::open(folder.path()).unwrap(), limit);
        assert_eq!(run.problems, []);
        assert!(events == sample.events, "seed {seed}");
        let original = &sample.run;
        assert_eq!((&run.id, &run.metrics), (&original.id, &original.metrics));
        assert_eq!((&run.regions, &run.value_names), (&original.regions, &original.value_names));
        assert_eq!((&run.processes, &run.locations), (&original.processes, &original.locations));
        assert_eq!(run.communicators[..2], original.communicators);
    }
}

#[test]
fn python_reads_every_event_of_several_chunks() {
    let (sample, folder) = (Sample::new(5, 9_000), scratch());
    sample.write(folder.path());
    assert!(fs::metadata(folder.path().join("traces/2.evt")).unwrap().len() > 256 << 10);
    let Some(theirs) = listing::by_python(&folder.path().join("traces.otf2"), true) else { return };
    listing::assert_same(&listing::of_model(&sample.run, &sample.events), &theirs, 0);
}

#[test]
fn otf2_print_shows_the_definitions() {
    let (mut sample, folder) = (Sample::new(6, 60), scratch());
    sample.run.processes[0].metadata.push(("larger than a chunk".into(), "x".repeat(300 << 10)));
    sample.write(folder.path());
    let Some(text) = otf2_print(&["-A"], folder.path()) else { return };
    for parts in [
        &["SYSTEM_TREE_NODE ", "\"host1\"", "Parent: \"machine::machine\""][..],
        &["LOCATION_GROUP ", "\"MPI Rank 2\"", "node::host1"],
        &["LOCATION_GROUP_PROPERTY", "\"Command Line\"", "app \"x\""],
        &["LOCATION ", "\"lane 70000\"", "ACCELERATOR_STREAM", "MPI Rank 2"],
        &["REGION ", "Name: \"MPI_Sendrecv\"", "POINT2POINT", "Paradigm: \"MPI\""],
        &["REGION ", "field::fill<f64>", "PHASE", "\"src/field.rs\"", "Begin: 88"],
        &["REGION ", "\"lock wait\"", "THREAD_WAIT", "PTHREAD"],
        &["REGION ", "\"openmp barrier\"", "Role: BARRIER", "OPENMP"],
        &["REGION ", "\"gpu transfer\"", "DATA_TRANSFER", "CUDA"],
        &["REGION ", "\"io io\"", "FILE_IO", "NONE"],
        &["ADDITIONAL ATTRIBUTES", "\"wait kind\"", "\"released by\""],
        &["GROUP ", "\"FIELD\"", "REGIONS", "1 Member"],
        &["GROUP ", "COMM_GROUP", "2 Members: 2 ("],
        &["METRIC_MEMBER", "\"CPU_TIME\"", "ACCUMULATED_START", "Exponent: -9"],
        &["MPI_SEND ", "Receiver: 0 (\"lane 0\" <2>)", "\"reversed\""],
    ] {
        assert!(text.lines().any(|line| parts.iter().all(|part| line.contains(part))), "{parts:?}");
    }
}

#[test]
fn vite_draws_the_timeline() {
    let Some(vite) = tool("vite") else { return };
    let folder = scratch();
    Sample::new(7, 60).write(folder.path());
    let mut command = tau_testkit::command("timeout", folder.path());
    command.env("QT_QPA_PLATFORM", "offscreen").env("HOME", folder.path());
    stdout_of(command.arg("120").arg(vite).args(["-f", "traces.otf2", "-e", "out.svg"]));
    let picture = fs::read_to_string(folder.path().join("out.svg")).unwrap();
    assert!(picture.contains("MPI Rank 2") && picture.contains("lane 70000"), "{picture}");
    assert!(picture.matches("<rect").count() > 60, "{picture}");
}

#[test]
fn a_subset_of_ranks_keeps_true_ranks_and_drops_messages_to_the_rest() {
    let (mut sample, folder) = (Sample::new(8, 60), scratch());
    sample.run.locations.remove(1);
    sample.events.remove(1);
    let problems = sample.write(folder.path());
    assert_eq!((problems[0].kind, problems[0].count), (ProblemKind::Lost, 10));

    for event in &mut sample.events[0] {
        if let EventKind::Recv(message) = event.kind {
            event.kind = EventKind::Cancelled(message.request);
        }
    }
    let (run, events) = read_all(tau_otf2::open(folder.path()).unwrap(), 100);
    assert_eq!(events, sample.events);
    assert_eq!(run.communicators[0].members, [0, 2]);
    let Some(theirs) = listing::by_python(&folder.path().join("traces.otf2"), true) else { return };
    listing::assert_same(&listing::of_model(&run, &events), &theirs, 0);
}

#[test]
fn time_never_goes_back_and_a_silent_location_has_its_files() {
    let (mut sample, folder) = (Sample::new(9, 0), scratch());
    sample.events.truncate(1);
    sample.events[0][3].time = 5;
    sample.write(folder.path());
    let (run, events) = read_all(tau_otf2::open(folder.path()).unwrap(), 100);
    assert_eq!((events[0].len(), events[3].len(), run.problems.len()), (4, 0, 0));
    assert!(events[0].is_sorted_by_key(|event| event.time));
    otf2_print(&["--silent"], folder.path());
}

#[test]
fn an_archive_is_never_written_over() {
    let (sample, folder) = (Sample::new(10, 6), scratch());
    sample.write(folder.path());
    assert!(tau_otf2::Writer::create(folder.path(), &sample.run).is_err());
    assert_eq!(read_all(tau_otf2::open(folder.path()).unwrap(), 100).1, sample.events);
}
