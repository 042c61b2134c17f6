//! NVTX with its real headers, and Kokkos with Debian's library.

use std::path::Path;

use tau_testkit::record::Recording;
use tau_testkit::{command, nvidia_folder, scratch, skip_outside_ci, stdout_of};

use crate::{json, named, source, tau};

#[track_caller]
fn assert_calls(recording: &Recording, expected: &[(&str, u64)]) {
    for &(path, calls) in expected {
        let name = path.rsplit(" > ").next().unwrap();
        assert_eq!(recording.calls_of(name), [(path.to_owned(), calls)]);
    }
}

#[track_caller]
fn assert_events(folder: &Path, expected: &[(&str, u64, f64)]) {
    let report = json(folder, "report --events");
    for &(name, count, mean) in expected {
        let event = named(&report["rows"], name);
        assert_eq!((event["count"].as_u64(), event["mean"].as_f64()), (Some(count), Some(mean)));
    }
}

#[test]
fn nvtx_ranges_are_timers_and_marks_are_events() {
    let Some(nvidia) = nvidia_folder("include/nvtx3/nvToolsExt.h") else { return };
    let folder = scratch();
    let mut compiler = command("cc", folder.path());
    compiler.arg(source("nvtx.c")).args(["-pthread", "-ldl", "-I"]).arg(nvidia.join("include"));
    stdout_of(&mut compiler);
    stdout_of(tau(folder.path()).args(["run", "./a.out"]));
    assert_events(folder.path(), &[("tick", 3, 1.0), ("loss", 3, 0.5), ("NCCL:rank", 3, -2.0)]);

    let recording = Recording::of(folder);
    let nested = [("outer", 3), ("outer > NCCL:reduce", 3), ("outer > NCCL:reduce > inner", 3)];
    assert_calls(&recording, &nested);
    assert_calls(&recording, &[("early", 1)]);
    let report = json(recording.folder.path(), "report --all");
    let late = named(&report["rows"], "NCCL:late");
    assert!(late["calls"] == 1 && late["inclusive"].as_f64() > Some(2e7), "{late:#}");
    let single = ["wide é", "request", "NCCL:send", "[unnamed]", "in child"];
    assert_calls(&recording, &single.map(|name| (name, 1)));
    let run = &recording.profile.run;
    let mut names = Vec::from_iter(run.locations.iter().map(|location| location.name.as_str()));
    names.sort();
    assert_eq!(names, ["NVTX ranges", "NVTX ranges #2", "loader", "main", "main"]);
    assert!(run.regions.iter().all(|region| !region.name.contains("hunter2")));
    assert!(run.problems.is_empty(), "{:?}", run.problems);
}

#[test]
fn kokkos_regions_kernels_fences_copies_and_allocations_are_recorded() {
    if !Path::new("/usr/include/trilinos/Kokkos_Core.hpp").exists() {
        return skip_outside_ci("Kokkos is not installed");
    }
    let folder = scratch();
    let flags = ["-I/usr/include/trilinos", "-ltrilinos_kokkoscore"];
    stdout_of(command("c++", folder.path()).arg(source("kokkos.cpp")).args(flags));
    stdout_of(tau(folder.path()).args(["run", "env", "./a.out"]));
    let copied = ("Kokkos bytes copied from Host to Host", 3, 8000.0);
    let allocated = ("Kokkos bytes allocated in Cuda", 2, 2650.0);
    assert_events(folder.path(), &[copied, allocated, ("converged", 1, 1.0)]);

    let report = json(folder.path(), "report --all");
    assert_eq!(named(&report["rows"], "Kokkos::deep_copy")["activity"], "work");
    let space = &json(folder.path(), "memory")["spaces"][0];
    assert_eq!(
        (&space["space"], &space["total"]["peak_bytes"]),
        (&"Kokkos Cuda".into(), &5300.into())
    );
    let held = |view| named(&space["functions"], view)["end_bytes"].as_u64();
    assert_eq!((held("Kokkos::View field"), held("Kokkos::View halo")), (Some(0), Some(300)));

    let recording = Recording::of(folder);
    assert_calls(
        &recording,
        &[
            ("solve > fill [parallel_for]", 3),
            ("solve > dot [parallel_reduce]", 3),
            ("solve > offsets [parallel_scan]", 3),
            ("solve > Kokkos::deep_copy [Host to Host]", 3),
            ("Kokkos::fence [before output]", 1),
            ("warm", 1),
        ],
    );
}

#[test]
fn a_variable_that_the_user_has_set_is_kept_and_an_empty_one_is_removed() {
    let folder = scratch();
    let mut run = tau(folder.path());
    run.env("KOKKOS_PROFILE_LIBRARY", "/own/tool.so").env("CUDA_INJECTION64_PATH", "");
    let seen = stdout_of(run.env_remove("NVTX_INJECTION64_PATH").args(["run", "-q", "env"]));
    let value = |name| seen.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    assert_eq!(value("KOKKOS_PROFILE_LIBRARY"), Some("/own/tool.so"));
    assert_eq!((value("KOKKOS_TOOLS_LIBS"), value("CUDA_INJECTION64_PATH")), (None, None));
    assert!(value("NVTX_INJECTION64_PATH").is_some_and(|path| Path::new(path).is_file()));
}
