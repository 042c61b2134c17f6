//! The files that the users of TAU and Score-P pass around: merged XML, `.ppk`, `.cubex` and TAU's samples.

mod cube;
mod job;
mod samples;

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use job::{CubeStyle, Job, gzip};
use tau_model::{LocationProfile, Profile, ROOT_NAME, Run, call_tree};
use tau_testkit::{binary, command, scratch, stdout_of};

/// The profile in a file of this name and content.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Profile {
    let folder = scratch();
    fs::write(folder.path().join(name), bytes).unwrap();
    Profile::collect(&mut *tau_input::open(Some(&folder.path().join(name))).unwrap())
}

fn program(folder: &Path, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut program = command(binary(words.next().unwrap()), folder);
    program.args(words);
    program
}

/// Each node's path without the implicit root, its calls, and its exclusive microseconds.
fn paths(run: &Run, profile: &LocationProfile) -> Vec<(String, u64, f64)> {
    let describe = |node: &tau_model::TreeNode| {
        let names = call_tree::ancestry(&profile.tree, node).map(|it| &*run.region(it.region).name);
        let mut names: Vec<_> = names.filter(|&name| name != ROOT_NAME).collect();
        names.reverse();
        (names.join(" => "), node.totals.calls, (node.totals.measures[0].exclusive / 1e3).round())
    };
    profile.tree.iter().map(describe).collect()
}

#[track_caller]
fn assert_holds(profile: &Profile, job: &Job, seed: u64) {
    let run = &profile.run;
    assert_eq!(run.problems, [], "seed {seed}");
    assert_eq!(Vec::from_iter(run.metrics.iter().map(|it| &it.name)), ["TIME", "PAPI_FP_OPS"]);
    assert_eq!(profile.locations.len(), job.ranks.iter().flatten().count());
    assert!(run.locations.is_sorted_by_key(|location| location.id));
    assert!(run.processes.iter().all(|process| process.host == "alpha"));
    for location in &profile.locations {
        let id = run.locations[location.location].id;
        let (thread, found) =
            (&job.ranks[id.node as usize][id.thread as usize], paths(run, location));
        for (node, figures) in thread.iter().enumerate() {
            let expected = (job.path(node), figures.calls as u64, figures.time);
            assert!(found.contains(&expected), "seed {seed}: {expected:?} is not in {found:?}");
            let row =
                location.rows.iter().find(|row| run.region(row.region).name == job.tree[node].0);
            let measures = &row.unwrap().totals.measures;
            assert_eq!(
                (measures[0].inclusive / 1e3).round(),
                job.inclusive(thread, node, |it| it.time)
            );
            assert_eq!(measures[1].exclusive, figures.operations);
            assert_eq!(measures[1].inclusive, job.inclusive(thread, node, |it| it.operations));
        }
    }
}

#[test]
fn taus_files_hold_the_job_that_was_written() {
    for seed in 0..40 {
        let job = Job::random(&mut Rng::with_seed(seed));
        let (xml, packed) = (job.merged_xml(), job.packed());
        let utf16 = "\u{feff}".encode_utf16().chain(xml.encode_utf16()).flat_map(u16::to_le_bytes);
        for bytes in [gzip(xml.as_bytes()), utf16.collect(), xml.into(), gzip(&packed), packed] {
            let profile = read("any name", bytes);
            assert_holds(&profile, &job, seed);
            let last = (job.ranks.len() - 1) as f64;
            let (_, size) = profile.locations.last().unwrap().values[0];
            assert_eq!((size.count, size.min, size.max), (2, 2.0, 4.0 + last));
            assert_eq!(size.deviation(), 1.0 + last / 2.0);
            assert_eq!(
                profile.run.processes[1].metadata("Command Line"),
                Some("app --password=***")
            );
        }
    }
}

#[test]
fn cube_files_hold_the_job_that_was_written() {
    for seed in 0..64 {
        let job = Job::random(&mut Rng::with_seed(seed));
        let [big_endian, compressed, dense, wrong_checksums, zipped] =
            [1, 2, 4, 8, 16].map(|bit| seed & bit != 0);
        let style = CubeStyle { big_endian, compressed, dense, wrong_checksums };
        let bytes = style.archive(&job.cube_members(style));
        assert_holds(&read("any name", if zipped { gzip(&bytes) } else { bytes }), &job, seed);
    }
}

#[test]
fn the_last_snapshot_of_each_file_counts() {
    let folder = scratch();
    for (node, first, second) in [(0, "main", "solve"), (1, "solve", "main")] {
        let rows = |time| match node {
            0 => format!("0 1 1 5 {}\n1 1 0 {time} {time}", time + 5),
            _ => format!("1 1 1 5 {}\n0 1 0 {time} {time}", time + 5),
        };
        let profile = |time| {
            let data = format!("<interval_data metrics=\"0\">\n{}\n</interval_data>", rows(time));
            format!("<profile thread=\"t\"><name>a snapshot</name>{data}</profile></profile_xml>")
        };
        let xml = format!(
            "<profile_xml><thread id=\"t\" node=\"{node}\" context=\"0\" thread=\"0\"/>
             <definitions thread=\"t\"><metric id=\"0\"><name>TIME</name></metric>
             <event id=\"0\"><name>{first}</name></event><event id=\"1\"><name>{second}</name></event>
             </definitions>{}<profile_xml>{}",
            profile(10),
            profile(30 + node)
        );
        fs::write(folder.path().join(format!("snapshot.{node}.0.0")), xml).unwrap();
    }
    let answer = stdout_of(&mut program(folder.path(), "tau report --json"));
    let top = &serde_json::from_str::<serde_json::Value>(&answer).unwrap()["rows"][0];
    assert_eq!((top["name"].as_str(), top["exclusive"].as_f64()), (Some("solve"), Some(61e3)));
}

#[test]
fn the_commands_find_each_format_in_its_folder() {
    let (job, style) = (Job::random(&mut Rng::with_seed(1)), CubeStyle::default());
    for (name, bytes) in [
        ("tauprofile.xml", job.merged_xml().into_bytes()),
        ("job.ppk", gzip(&job.packed())),
        ("profile.cubex", style.archive(&job.cube_members(style))),
    ] {
        let folder = scratch();
        fs::write(folder.path().join(name), bytes).unwrap();
        for line in ["tau report --tree", "tau imbalance", &format!("pprof {name}"), "pprof -s"] {
            let text = stdout_of(&mut program(folder.path(), line));
            assert!(text.contains(" n"), "{name}: {line}: {text}");
        }
    }
}

/// The exit status and the messages of a report on a file, and whether it showed anything.
fn report_on(name: &str, bytes: impl AsRef<[u8]>) -> (i32, String, bool) {
    let folder = scratch();
    fs::write(folder.path().join(name), bytes).unwrap();
    let output = program(folder.path(), &format!("tau report {name}")).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    (output.status.code().unwrap(), said, !output.stdout.is_empty())
}

#[test]
fn damage_is_named_with_its_place_and_the_rest_is_shown() {
    let (job, style) = (Job::random(&mut Rng::with_seed(1)), CubeStyle::default());
    let (xml, packed, members) = (job.merged_xml(), job.packed(), job.cube_members(style));
    let check = |name: &str, bytes: &[u8], message: &str, shows: bool| {
        let (status, said, shown) = report_on(name, bytes);
        assert!(said.contains(&format!("{name}: {message}")), "{message} is not in: {said}");
        assert_eq!((status, shown), (2, shows), "{said}");
    };
    let line_of = |text: &str| xml[..xml.find(text).unwrap()].lines().count() + 1;
    let (row, thread) = (line_of("<interval_data") + 1, line_of("<thread "));
    let changed = |from, to| xml.replacen(from, to, 1).into_bytes();
    check("a.xml", &changed("\">\n0 ", "\">\n99 "), &format!("line {row}: \"99\" is no id"), true);
    check("a.xml", &changed("\">\n0 ", "\">\n0 x"), &format!("line {row}: \"x"), true);
    let twice = format!("line {}: <interval_data> has a metric twice", row - 1);
    check("a.xml", &changed("metrics=\"0 1", "metrics=\"1 1"), &twice, true);
    let node = format!("line {thread}: <thread> cannot have the node \"-1\"");
    check("a.xml", &changed("node=\"1", "node=\"-1"), &node, false);
    let cut = &xml[..xml.rfind("</interval_data>").unwrap()];
    let end = format!("line {}: the file is cut short", cut.lines().count() + 1);
    check("a.xml", cut.as_bytes(), &end, true);
    check("a.xml", b"<html></html>", "line 1: <html> is not TAU's XML", false);
    check("a.xml", b"<profile_xml></profile_xml>", "it has no profile of any thread", false);

    let end = format!("byte {} of the unpacked data: the file is cut short", packed.len() - 8);
    check("a.ppk", &gzip(&packed[..packed.len() - 1]), &end, true);
    check("a.ppk", b"\0P\0P\0K\0\0\0\x09\0\0\0\x09", "it is too new", false);
    check("a.ppk", b"plain text", "byte 0: this is no packed profile", false);

    let edited = |name: &str, edit: fn(&mut Vec<u8>)| {
        let mut members = members.clone();
        edit(&mut members.iter_mut().find(|member| member.0 == name).unwrap().1);
        style.archive(&members)
    };
    let index = "3.index: byte 22: it lists call path 200";
    check("a.cubex", &edited("3.index", |bytes| bytes[22] = 200), index, true);
    check("a.cubex", &edited("1.data", |bytes| bytes.truncate(18)), "1.data: it has 8 bytes", true);
    let anchor = "anchor.xml: line 3: the file is cut short";
    check("a.cubex", &edited("anchor.xml", |bytes| bytes.truncate(60)), anchor, false);
    check(
        "a.cubex",
        &style.archive(&members)[..520],
        "byte 0: the file is cut short in 0.index",
        false,
    );
    check("a.tar", &style.archive(&members[..2]), "this archive has no anchor.xml", false);
}

#[test]
fn a_folder_with_several_profiles_asks_for_one() {
    let folder = scratch();
    ["a.ppk", "b.cubex"].iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    let error = tau_input::open(Some(folder.path())).err().unwrap().to_string();
    assert!(error.ends_with("such as a.ppk and b.cubex: name one"), "{error}");
}
