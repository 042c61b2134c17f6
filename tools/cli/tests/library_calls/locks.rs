//! Waits for locks, channels and threads.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;
use tau_testkit::stdout_of;

use crate::{Folder, named};

const MS: f64 = 1e6;

fn c_program() -> Option<Folder> {
    // Large pages leave a hole between the segments, as is usual on AArch64.
    Folder::with_program(
        "cc",
        "locks.c -O2 -g -pthread -z max-page-size=65536",
        include_str!("locks.c"),
    )
}

/// The longest waits of a function in one call.
#[track_caller]
fn place<'a>(waits: &'a Value, function: &str, call: &str) -> &'a Value {
    let is_it = |it: &&Value| {
        it["waiting_in"]["name"].as_str().unwrap().ends_with(function) && it["call"] == call
    };
    let found = waits["locks"]["places"].as_array().unwrap().iter().find(is_it);
    found.unwrap_or_else(|| panic!("no {call} in {function}: {waits:#}"))
}

/// Checks the class, the object and the main releaser of some long waits.
#[track_caller]
fn expect(place: &Value, class: &str, object: Option<&str>, releaser: &str) {
    let main = &place["released_by"][0];
    assert_eq!(
        (place["class"].as_str(), place["object"].as_str()),
        (Some(class), object),
        "{place:#}"
    );
    assert!(main["name"].as_str().is_some_and(|name| name.contains(releaser)), "{place:#}");
    assert!(
        main["share"].as_f64() > Some(0.7) && place["time"].as_f64() > Some(50.0 * MS),
        "{place:#}"
    );
}

#[test]
fn waits_in_c_name_the_lock_and_its_holder_and_outlive_the_program() {
    let Some(folder) = c_program() else { return };
    folder.text("run -- ./app contend");
    folder.text("waits");
    std::fs::remove_file(folder.path().join("app")).unwrap();
    let waits = folder.json("waits");
    let lookup = place(&waits, "lookup", "pthread_mutex_lock()");
    expect(lookup, "contention", Some("cache"), "refresh");
    assert_eq!(lookup["waits"], 2);
    expect(
        place(&waits, "reader", "pthread_rwlock_rdlock()"),
        "contention",
        Some("table"),
        "rebuild",
    );
    expect(place(&waits, "worker", "pthread_cond_wait()"), "idle", Some("has_job"), "submit");
    expect(place(&waits, "worker", "pthread_barrier_wait()"), "join", Some("both"), "submit");
    assert!(folder.text("waits").contains(" for cache, which refresh holds."));
}

#[test]
fn waits_in_cpp_are_reported_at_the_programs_functions() {
    let line = "locks.cc -O2 -g -pthread";
    let Some(folder) = Folder::with_program("c++", line, include_str!("locks.cc")) else { return };
    folder.text("run -- ./app");
    let waits = folder.json("waits");
    let sale = &waits["locks"]["places"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["class"] == "contention")
        .unwrap();
    assert!(sale["waiting_in"]["name"].as_str().unwrap().starts_with("shop::sell"), "{sale:#}");
    expect(sale, "contention", Some("shop::stock"), "shop::count");
}

#[test]
fn waits_in_rust_are_told_apart_by_their_stacks() {
    let line = "app.rs --edition 2021 -O -Cdebuginfo=1";
    let Some(folder) = Folder::with_program("rustc", line, include_str!("locks_app.rs.txt")) else {
        return;
    };
    folder.text("run --trace -- ./app");
    let waits = folder.json("waits");
    expect(place(&waits, "lookup", "Mutex::lock()"), "contention", Some("app::CACHE"), "refresh");
    expect(place(&waits, "produce", "Sender::send()"), "contention", None, "consume");
    expect(place(&waits, "read_table", "RwLock::read()"), "contention", None, "main");
    expect(place(&waits, "consume", "Receiver::recv()"), "idle", None, "main");

    // The trace agrees, and does not count the idle consumer.
    let traced = &waits["places"][0];
    assert_eq!(
        (&traced["kind"], &traced["object"]),
        (&"lock".into(), &"app::CACHE".into()),
        "{waits:#}"
    );
    assert_eq!(traced["waiting_in"]["name"], "app::lookup");
    assert!(
        waits["places"].as_array().unwrap().iter().all(|it| it["call"] != "Receiver::recv()"),
        "{waits:#}"
    );
    assert_eq!(waits["unmatched_dependencies"], 0);

    let report = folder.json("report");
    assert_eq!(named(&report["rows"], "Receiver::recv()")["activity"], "idle");
    assert_eq!(named(&report["rows"], "Mutex::lock()")["activity"], "waiting");
    assert_eq!(folder.json("report --metric LOCK_WAIT_TIME")["rows"][0]["name"], "app::lookup");

    let Some(strip) = tau_testkit::tool("strip") else { return };
    tau_testkit::stdout_of(&mut folder.command(strip, "app"));
    folder.text("run -- ./app");
    let text = folder.text("waits");
    assert!(text.contains("kind is unknown") && !text.contains("No thread waited"), "{text}");
}

#[test]
fn a_wait_for_room_behind_a_condition_variable_is_contention_and_one_for_a_job_is_not() {
    let (c, rust) = (include_str!("queue.c"), include_str!("queue.rs.txt"));
    for (compiler, line, source, call) in [
        ("cc", "queue.c -O2 -g -pthread", c, "pthread_cond_wait()"),
        ("cc", "queue.c -O1 -pthread -Dhas_room=has_item", c, "pthread_cond_wait()"),
        ("rustc", "app.rs --edition 2021 -O -Cdebuginfo=1", rust, "Condvar::wait()"),
    ] {
        let Some(folder) = Folder::with_program(compiler, line, source) else { return };
        folder.text("run -q ./app");
        let waits = folder.json("waits");
        let push = place(&waits, "push", &format!("{call} for room"));
        assert_eq!(push["class"], "contention", "{line}: {push:#}");
        assert!(push["released_by"][0]["name"].as_str().unwrap().ends_with("pop"), "{push:#}");
        if source.contains("run_batch") {
            let batch = place(&waits, "run_batch", &format!("{call} for workers"));
            assert_eq!(batch["class"], "join", "{line}: {waits:#}");
        }
        for function in ["pop", "take_job"].into_iter().filter(|it| source.contains(it)) {
            assert_eq!(place(&waits, function, call)["class"], "idle", "{line}: {waits:#}");
        }
    }
}

#[test]
fn a_queue_is_told_from_a_pool_also_without_symbols() {
    for (line, source, is_queue) in [
        ("queue.c -O2 -s -pthread", include_str!("queue.c"), true),
        ("pool.c -O1 -s -pthread", include_str!("pool.c"), false),
        ("pool.c -O1 -g -pthread", include_str!("pool.c"), false),
    ] {
        let Some(folder) = Folder::with_program("cc", line, source) else { return };
        folder.text("run -q ./app");
        let waits = folder.text("waits");
        assert!(waits.contains("pthread_cond_wait() for workers"), "{line}: {waits}");
        assert_eq!(waits.contains("pthread_cond_wait() for room"), is_queue, "{line}: {waits}");
    }
}

#[test]
fn a_full_queue_is_never_idle_time() {
    for (options, class) in [
        ("-O0 -s", "join"),
        ("-O0 -g -DAPART", "join"),
        ("-O2 -g -DAPART", "join"),
        ("-O0", "contention"),
    ] {
        let line = format!("queue.cc -pthread {options}");
        let Some(folder) = Folder::with_program("c++", &line, include_str!("queue.cc")) else {
            return;
        };
        folder.text("run -q ./app");
        let waits = folder.json("waits");
        let places = waits["locks"]["places"].as_array().unwrap();
        let often = Vec::from_iter(places.iter().filter(|it| it["waits"].as_u64() > Some(10)));
        assert!(matches!(often[..], [it] if it["class"] == class), "{line}: {waits:#}");
    }
}

#[test]
fn short_bursts_of_work_between_waits_are_not_idle_time() {
    let source = include_str!("bursts.c");
    let Some(folder) = Folder::with_program("cc", "bursts.c -O1 -g -pthread", source) else {
        return;
    };
    // With hardly any samples, the looks alone must find the work.
    for rate in ["1", "300"] {
        let printed = stdout_of(folder.tau("run -q ./app").env("TAU_SAMPLE_RATE", rate));
        let cpu_time: f64 = printed.lines().map(|it| it.parse::<f64>().unwrap()).sum();
        let report = folder.json("report");
        let work = report["total"].as_f64().unwrap() - report["waiting"].as_f64().unwrap();
        assert!(work > 0.6 * cpu_time, "{work} of {cpu_time}: {report:#}");
    }
}

#[test]
fn every_kind_of_mutex_keeps_its_meaning() {
    let Some(folder) = c_program() else { return };
    assert!(folder.text("run -- ./app meanings").starts_with("kept\n"));
    assert_eq!(
        place(&folder.json("waits"), "is_cancelled", "pthread_cond_wait()")["still_waiting"],
        0
    );
}

#[test]
fn locks_on_the_heap_share_the_row_of_their_call() {
    let Some(folder) = c_program() else { return };
    folder.text("run -- ./app many");
    let waits = folder.json("waits");
    assert_eq!(waits["locks"]["places"].as_array().unwrap().len(), 1);
    assert_eq!(place(&waits, "times_out", "pthread_mutex_lock()")["waits"], 100_000);
}

#[test]
fn a_deadlock_is_named_while_it_lasts_and_after_a_kill() {
    let Some(folder) = c_program() else { return };
    let mut job = folder
        .tau("run -- ./app deadlock")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let pid = BufReader::new(job.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (began, mut live) = (Instant::now(), String::new());
    while !live.contains("Deadlock") && began.elapsed() < Duration::from_secs(60) {
        live = String::from_utf8(folder.tau("stacks").output().unwrap().stdout).unwrap();
    }
    folder.command("sh", "-c").arg(format!("kill -KILL {pid}")).status().unwrap();
    job.wait().unwrap();
    for text in [live, folder.text("stacks")] {
        let has =
            |words: [&str; 2]| text.lines().any(|line| words.iter().all(|it| line.contains(it)));
        assert!(has(["waits in forward (", " for second, which thread "]), "{text}");
        assert!(has(["waits in backward (", " for first, which thread "]), "{text}");
        assert!(has(["called from main", "locks.c:"]), "{text}");
    }
    let slowest = folder.json("slowest pthread_mutex_lock()");
    assert_eq!(slowest["functions"][0]["slowest"][0]["ending"], "open", "{slowest:#}");
}

#[test]
fn a_join_names_a_thread_that_made_no_other_call() {
    let Some(folder) = c_program() else { return };
    folder.text("run --trace -- ./app join");
    let waits = folder.json("waits");
    expect(place(&waits, "main", "pthread_join()"), "join", None, "[thread cruncher]");
    assert_eq!(waits["causes"][0]["name"], ".TAU application", "{waits:#}");
    assert_eq!(waits["causes"][0]["culprits"][0]["thread"], 1, "{waits:#}");
}

#[test]
fn a_fork_whose_handler_takes_a_contended_lock_returns() {
    let Some(folder) = c_program() else { return };
    assert!(folder.tau("run -- ./app fork").output().unwrap().status.success());
}

#[test]
fn a_writer_waits_for_the_last_reader() {
    let Some(folder) = c_program() else { return };
    folder.text("run -q ./app readers");
    let waits = folder.json("waits");
    expect(
        place(&waits, "writes", "pthread_rwlock_wrlock()"),
        "contention",
        Some("table"),
        "reads_long",
    );
}
