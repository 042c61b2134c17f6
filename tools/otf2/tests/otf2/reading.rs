use std::fs;

use tau_model::EventKind::{Enter, Exit, FlowIn, FlowOut};
use tau_model::ProblemKind;
use tau_testkit::{python_with, scratch, shared, stdout_of, workspace};

use crate::sample::Sample;
use crate::{listing, read_all};

#[test]
fn score_p_archives_read_as_libotf2_reads_them() {
    for (name, metrics) in [("ping-pong-otf2", 1), ("ping-pong-otf2-papi", 4)] {
        let Some(folder) = shared(&format!("reference/otf2/{name}")) else { return };
        let (run, events) = read_all(tau_otf2::open(&folder).unwrap(), 7);
        assert_eq!((&*run.id, run.metrics.len(), run.processes[1].node), (name, metrics, 1));
        assert!(run.processes[0].host.starts_with("quartz"));
        assert_eq!(run.communicators[0].members, [0, 1]);
        let main = run.regions.iter().find(|region| region.name.starts_with("int main")).unwrap();
        assert!(main.file.ends_with("ping-pong.c") && main.line == 5);
        let [skipped] = &run.problems[..] else { panic!("{:?}", run.problems) };
        assert!(skipped.text.contains("program begin and end") && skipped.count == 4);

        let Some(theirs) = listing::by_python(&folder.join("traces.otf2"), false) else { return };
        listing::assert_same(&listing::of_model(&run, &events), &theirs, 2);
    }
}

#[test]
fn a_job_that_libotf2_wrote_reads_as_libotf2_reads_it() {
    let Some(mut python) = python_with("otf2") else { return };
    let folder = scratch();
    let archive = folder.path().join("archive");
    stdout_of(python.arg(workspace().join("tools/otf2/tests/otf2/ping_pong.py")).arg(&archive));
    let (run, events) = read_all(tau_otf2::open(&archive).unwrap(), 7);
    assert_eq!((&run.problems, &*run.metrics[1].name), (&vec![], "PAPI_TOT_CYC"));
    assert_eq!((&*run.processes[1].host, run.processes[1].node), ("alpha", 1));
    assert_eq!(run.communicators[0].members, [0, 1]);
    let main = run.regions.iter().find(|region| region.name == "main").unwrap();
    assert_eq!((&*main.file, main.line), ("ping-pong.c", 5));
    assert_eq!(events.iter().map(Vec::len).collect::<Vec<_>>(), [22, 22]);

    let theirs = listing::by_python(&archive.join("traces.otf2"), false).unwrap();
    listing::assert_same(&listing::of_model(&run, &events), &theirs, 2);
}

#[test]
fn mapping_tables_and_clock_offsets_apply_as_in_libotf2() {
    let (sample, folder) = (Sample::new(1, 60), scratch());
    sample.write(folder.path());
    let start = sample.events[0][0].time;
    let offset = |after: u64, add: u8| {
        [&[6, 18][..], &(start + after).to_le_bytes(), &[1, add], &[0; 8]].concat()
    };
    let dense = [5, 11, 3, 1, 4, 0, 0, 1, 1, 1, 3, 1, 2];
    let sparse = [5, 8, 3, 1, 1, 1, 1, 4, 1, 2];
    for (location, table) in [(3, &dense[..]), (0, &sparse)] {
        let path = folder.path().join(format!("traces/{location}.def"));
        let empty = fs::read(&path).unwrap();
        let offsets = [offset(9_000, 10), offset(40_000, 200), offset(90_000, 100)].concat();
        fs::write(path, [&empty[..18], table, &offsets, &empty[18..]].concat()).unwrap();
    }
    let (run, events) = read_all(tau_otf2::open(folder.path()).unwrap(), 100);
    assert_eq!(run.problems, []);
    assert_eq!((sample.events[3][3].kind, events[3][3].kind), (Enter(3), Enter(2)));
    assert_ne!(sample.events[3][3].time, events[3][3].time);
    let Some(theirs) = listing::by_python(&folder.path().join("traces.otf2"), true) else { return };
    listing::assert_same(&listing::of_model(&run, &events), &theirs, 0);
}

#[test]
fn thread_starts_and_joins_become_flows() {
    let Some(mut python) = python_with("otf2") else { return };
    let folder = scratch();
    let archive = folder.path().join("archive");
    stdout_of(python.arg(workspace().join("tools/otf2/tests/otf2/threads.py")).arg(&archive));
    let (run, events) = read_all(tau_otf2::open(&archive).unwrap(), 100);
    let kinds = |at: usize| events[at].iter().map(|event| event.kind).collect::<Vec<_>>();
    let [FlowOut(start), FlowIn(end)] = kinds(0)[..] else { panic!("{events:?}") };
    assert_eq!(kinds(1), [FlowIn(start), Enter(0), Exit(0), FlowOut(end)]);
    assert_ne!(start, end);
    assert_eq!(events[0][1].time - events[0][0].time, 7000);
    assert_eq!((run.locations[1].id.to_string(), run.problems[0].count), ("0.0.1".into(), 5));
}

#[test]
fn a_cut_or_missing_event_file_gives_what_is_there() {
    let (sample, folder) = (Sample::new(2, 12), scratch());
    sample.write(folder.path());
    let path = folder.path().join("traces/2.evt");
    let whole = fs::read(&path).unwrap();
    let mut most = 0;
    for length in (0..whole.len() - 1).rev() {
        fs::write(&path, &whole[..length]).unwrap();
        let (run, events) = read_all(tau_otf2::open(folder.path()).unwrap(), 20);
        assert!(sample.events[2].starts_with(&events[2]) && events[0] == sample.events[0]);
        assert_eq!(run.problems[0].kind, ProblemKind::Damaged);
        assert!(run.problems[0].text.contains("2.evt: at byte"), "{}", run.problems[0]);
        most = most.max(events[2].len());
    }
    assert_eq!(most, sample.events[2].len());
    fs::remove_file(path).unwrap();
    assert_eq!(read_all(tau_otf2::open(folder.path()).unwrap(), 20).0.problems.len(), 1);
}

#[test]
fn what_is_no_archive_is_refused_by_name() {
    let folder = scratch();
    let error = || tau_otf2::open(folder.path()).err().unwrap().to_string();
    assert!(error().contains("no OTF2 anchor file"));
    Sample::new(3, 0).write(folder.path());
    fs::remove_file(folder.path().join("traces.def")).unwrap();
    assert!(error().contains("traces.def: at byte 0: No such file"), "{}", error());
    fs::write(folder.path().join("traces.otf2"), "hello").unwrap();
    assert!(error().ends_with("traces.otf2: not an OTF2 anchor file"));
}

#[test]
fn mutated_archives_never_panic() {
    let (sample, folder) = (Sample::new(4, 12), scratch());
    sample.write(folder.path());
    let mut random = fastrand::Rng::with_seed(4);
    let mut noticed = 0;
    for round in 0..800 {
        let name = ["traces.otf2", "traces.def", "traces/0.evt", "traces/0.def"][round % 4];
        let path = folder.path().join(name);
        let whole = fs::read(&path).unwrap();
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..6) {
            let (at, any) = (random.usize(..bytes.len()), random.u8(..));
            bytes[at] = random.choice([0, 1, 5, 8, 0xFF, any]).unwrap();
        }
        fs::write(&path, bytes).unwrap();
        let outcome = tau_otf2::open(folder.path()).map(|trace| read_all(trace, 50));
        noticed += usize::from(!outcome.is_ok_and(|(run, _)| run.problems.is_empty()));
        fs::write(&path, whole).unwrap();
    }
    assert!(noticed > 200, "only {noticed} mutations were noticed");
}
