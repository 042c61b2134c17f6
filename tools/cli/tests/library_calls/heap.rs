//! `tau memory`, on programs whose allocations are known.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;
use tau_testkit::{stdout_of, tool};

use crate::{Folder, named};

const SOURCE: &str = include_str!("heap.c");

fn built() -> Option<Folder> {
    Folder::with_program("cc", "heap.c -O1 -g -w -pthread", SOURCE)
}

/// A function's bytes at the peak, at the end and in all, and its allocations.
#[track_caller]
fn figures(memory: &Value, name: &str) -> [u64; 4] {
    let row = named(&memory["functions"], name);
    ["peak_bytes", "end_bytes", "allocated_bytes", "allocations"]
        .map(|key| row[key].as_u64().unwrap())
}

const FAMILY: [u64; 4] = [1_111_141, 1_111_141, 1_111_142, 8];

#[test]
fn every_function_of_the_family_is_recorded_and_keeps_its_result() {
    let Some(folder) = built() else { return };
    folder.text("run -q --exact-memory ./app family");
    let memory = folder.json("memory");
    assert_eq!((figures(&memory, "family"), figures(&memory, "churn")), (FAMILY, [650, 0, 650, 1]));
    assert_eq!(
        (&memory["exact"], &memory["processes"][0]["peak"]),
        (&true.into(), &1_111_791.into())
    );
    let line = 1 + SOURCE.lines().position(|line| line.contains("reallocarray")).unwrap();
    assert_eq!(named(&memory["functions"], "family")["line"], line);

    // The same figures are metrics, and outlive the program's file.
    std::fs::remove_file(folder.path().join("app")).unwrap();
    let report = folder.json("report --metric peak_bytes");
    assert_eq!(named(&report["rows"], "family")["exclusive"], 1_111_141.0);
    assert_eq!(named(&report["rows"], "main")["inclusive"], 1_111_791.0);
    assert!(!folder.text("report").contains("PEAK_BYTES"));
}

#[test]
fn a_library_that_is_loaded_later_is_recorded() {
    let Some(folder) = built() else { return };
    stdout_of(
        &mut folder
            .command("cc", "heap.c -O1 -w -shared -fPIC -Wl,-z,now -Wl,-Bsymbolic -o plugin.so"),
    );
    folder.text("run -q --exact-memory ./app plugin ./plugin.so");
    assert_eq!(figures(&folder.json("memory"), "family"), FAMILY);
}

#[test]
fn a_library_that_takes_the_addresses_of_an_unloaded_one_has_its_own_names() {
    let Some(folder) = built() else { return };
    let source = "void *malloc(long); void *NAME(void) { return malloc(SIZE); } void *run(void) { return NAME(); }";
    std::fs::write(folder.path().join("one.c"), source).unwrap();
    for (name, size) in [("alpha", 1000), ("gamma", 3000)] {
        let line = format!("one.c -w -shared -fPIC -DNAME={name} -DSIZE={size} -o {name}.so");
        stdout_of(&mut folder.command("cc", &line));
    }
    folder.text("run -q --exact-memory ./app plugins ./alpha.so ./gamma.so");
    let memory = folder.json("memory");
    assert_eq!(
        ["alpha", "gamma"].map(|name| figures(&memory, name)[2]),
        [3000, 9000],
        "{memory:#}"
    );
}

#[test]
fn sampled_shares_are_near_the_truth_and_churn_is_told_apart() {
    let Some(folder) = built() else { return };
    folder.text("run -q ./app shares");
    let memory = folder.json("memory");
    assert_eq!(
        (&memory["exact"], &memory["functions"][0]["name"]),
        (&false.into(), &"hold_large".into())
    );
    // Each of these margins is more than five standard deviations.
    for (name, truth) in [("hold_large", [210e6, 0.0, 210e6]), ("hold_small", [60e6, 0.0, 60e6])] {
        let found = figures(&memory, name);
        let is_near =
            |(found, truth): (u64, f64)| (found as f64 - truth).abs() <= truth.min(1.0) * 27e6;
        assert!(found.into_iter().zip(truth).all(is_near), "{name}: {found:?}");
    }
    assert_eq!(named(&memory["functions"], "churn")["trend"], "churn");
    assert!(figures(&memory, "churn")[0] < 1_000_000);
    assert!(folder.text("memory").contains("estimates from a sample"));
}

#[test]
fn a_small_heap_is_seen_after_churn_of_the_same_size() {
    let Some(folder) = built() else { return };
    folder.text("run -q ./app after-churn");
    // The gap that began in the churn hides 128 KiB at most.
    let held = figures(&folder.json("memory"), "keep_after_churn")[0];
    assert!((1_000_000..1_450_000).contains(&held), "{held}");
    folder.text("run -q ./app after-large-churn");
    let held = figures(&folder.json("memory"), "keep_large_after_churn")[0];
    assert!((1_100_000..1_300_000).contains(&held), "{held}");
}

#[test]
fn a_killed_program_says_who_held_the_memory() {
    let Some(folder) = built() else { return };
    assert!(!folder.tau("run -q ./app killed").status().unwrap().success());
    let memory = folder.json("memory");
    assert_eq!(figures(&memory, "hog"), [80 << 20, 80 << 20, 80 << 20, 20]);
    let history = memory["processes"][0]["history"].as_array().unwrap();
    let heap = Vec::from_iter(history.iter().map(|sizes| sizes[0].as_u64().unwrap()));
    assert!(heap.is_sorted() && heap[0] < 40 << 20 && heap[heap.len() - 1] >= 80 << 20, "{heap:?}");
    assert!(memory["processes"][0]["peak_resident"].as_u64().unwrap() > 10 << 20);
    assert!(folder.text("memory").contains("When it was killed, hog ("));
}

#[test]
fn a_child_has_a_heap_of_its_own_unless_it_only_runs_another_program() {
    let Some(folder) = built() else { return };
    folder.text("run -q --exact-memory ./app children");
    let memory = folder.json("memory");
    assert_eq!((figures(&memory, "leak")[1], figures(&memory, "in_child")[1]), (1000, 3 << 20));
    assert_eq!(memory["processes"][0]["peak"], 3 << 20);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3, "no text profile is written");
}

#[test]
fn top_and_a_snapshot_show_who_grows() {
    let Some(folder) = built() else { return };
    let mut service =
        folder.tau("run -q --exact-memory ./app service").stdout(Stdio::null()).spawn().unwrap();
    let began = Instant::now();
    while !folder.tau("memory").output().unwrap().stdout.ends_with(b"\n") {
        assert!(began.elapsed() < Duration::from_secs(120), "the run never began");
    }
    let outputs = ["top --once --every 300ms", "snapshot --for 300ms -o interval"]
        .map(|it| folder.tau(it).output());
    service.kill().and_then(|()| service.wait()).unwrap();
    let top = String::from_utf8(outputs.into_iter().next().unwrap().unwrap().stdout).unwrap();
    assert!(top.contains("; growing: leak +"), "{top}");
    let memory = folder.json("memory interval");
    let leak = &memory["functions"][0];
    assert_eq!((&memory["order"], &leak["name"]), (&"growth".into(), &"leak".into()));
    let [start, end, allocated] =
        ["start_bytes", "end_bytes", "allocated_bytes"].map(|key| leak[key].as_u64().unwrap());
    assert!(start > 0 && allocated > 0 && (end - start).abs_diff(allocated) <= 2000, "{leak}");
}

const CPP: &str = r#"
#include <cstdio>
#include <vector>
struct alignas(256) Wide { char bytes[256]; };
__attribute__((noinline)) std::vector<int> *table() { return new std::vector<int>(1000); }
__attribute__((noinline)) void scratch() { Wide *volatile wide = new Wide[4]; delete[] wide; }
int main() {
    auto volatile kept = table();
    scratch();
    try { volatile size_t size = 1ul << 60; char *volatile none = new char[size]; } catch (std::bad_alloc &) { return 0; }
    return 1;
}"#;

#[test]
fn cpp_is_recorded_with_the_usual_allocator_and_with_jemalloc() {
    let Some(folder) = Folder::with_program("c++", "app.cc -std=c++17 -O1 -g", CPP) else { return };
    let jemalloc = stdout_of(&mut folder.command("cc", "-print-file-name=libjemalloc.so.2"));
    let jemalloc = Some(jemalloc.trim()).filter(|path| path.starts_with('/'));
    if jemalloc.is_none() {
        tau_testkit::skip_outside_ci("jemalloc is not installed");
    }
    for preloaded in [""].into_iter().chain(jemalloc) {
        stdout_of(folder.tau("run -q --exact-memory ./app").env("LD_PRELOAD", preloaded));
        let memory = folder.json("memory");
        assert_eq!(figures(&memory, "table()")[1..], [4024, 4024, 2], "{preloaded}");
        assert_eq!(figures(&memory, "scratch()")[1..], [0, 1024, 1], "{preloaded}");
    }
}

#[test]
fn fortran_is_recorded() {
    let source =
        "program app\n real(8), allocatable :: grid(:)\n allocate(grid(500000))\n grid = 1\nend\n";
    let Some(folder) = Folder::with_program("gfortran", "app.f90 -g", source) else { return };
    folder.text("run -q ./app");
    let first = &folder.json("memory")["functions"][0];
    assert_eq!((&first["peak_bytes"], &first["line"]), (&4_000_000.into(), &3.into()), "{first}");
}

#[test]
fn exact_totals_are_those_of_valgrind() {
    let Some((folder, valgrind)) = built().zip(tool("valgrind")) else { return };
    let line = "sort --parallel=1 -S 1M -o sorted heap.c";
    let output = folder
        .command(valgrind, "--run-libc-freeres=no")
        .args(line.split(' '))
        .env("LC_ALL", "C")
        .output();
    let said = String::from_utf8(output.unwrap().stderr).unwrap().replace(',', "");
    let numbers = |start: &str| {
        let line = said.split_once(start).unwrap().1.lines().next().unwrap();
        Vec::from_iter(line.split(' ').filter_map(|word| word.parse::<u64>().ok()))
    };
    let (at_exit, in_all) = (numbers("in use at exit:"), numbers("total heap usage:"));
    stdout_of(folder.tau(&format!("run -q --exact-memory {line}")).env("LC_ALL", "C"));
    let total = &folder.json("memory")["total"];
    let ours = ["end_bytes", "end_blocks", "allocations", "allocated_bytes"]
        .map(|key| total[key].as_u64().unwrap());
    assert_eq!(ours, [at_exit[0], at_exit[1], in_all[0], in_all[2]], "{said}");
}

const OWN_MALLOC: &str = "static char room[1 << 20], *next = room;
    void *malloc(unsigned long size) { return (next += size + 31 & ~15) - (size + 31 & ~15); }
    void free(void *block) {}
    void *calloc(unsigned long a, unsigned long b) { return malloc(a * b); }
    void *realloc(void *old, unsigned long size) { return old ? __builtin_memcpy(malloc(size), old, size) : malloc(size); }
    int main() { free(calloc(3, 100)); return !realloc(malloc(5), 70); }";

#[test]
fn an_allocator_in_the_executable_is_seen_and_its_calls_of_itself_are_not() {
    if !cfg!(target_arch = "x86_64") {
        return tau_testkit::skip("only x86-64 code is redirected");
    }
    for flags in ["-O0", "-O2 -fPIC", "-O1 -no-pie -fcf-protection -fPIC"] {
        let line = format!("own.c -w -fno-builtin -fno-inline {flags}");
        let Some(folder) = Folder::with_program("cc", &line, OWN_MALLOC) else { return };
        folder.text("run -q --exact-memory ./app");
        assert_eq!(figures(&folder.json("memory"), "main")[1..], [70, 375, 3], "{flags}");
    }
}

#[test]
fn groups_narrow_it_and_an_unseen_heap_is_said_to_be() {
    // With `-pg` and this option, each function begins with a call, which cannot be moved.
    let flags = if cfg!(target_arch = "x86_64") { "-pg -mfentry -fcf-protection=none" } else { "" };
    let line = format!("own.c -w -fno-builtin {flags}");
    let Some(folder) = Folder::with_program("cc", &line, OWN_MALLOC) else { return };
    folder.text("run -q ./app");
    assert!(folder.text("memory").contains("a `malloc` of its own"));
    folder.text("run -q --profile io ./app");
    let output = folder.tau("memory").output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("with the group `memory`"),
        "{output:?}"
    );
}

#[test]
fn the_start_leaves_no_hole_in_the_programs_heap() {
    let Some(folder) = built() else { return };
    let modules = (0..500).map(|number| (format!("MODULE_{number}"), "x".repeat(200)));
    assert_eq!(stdout_of(folder.tau("run -q ./app holes").envs(modules)), "0");
}
