//! An optimised C program with no frame pointers, sampled from outside and from within.

use std::fs;

use tau_testkit::{library, stdout_of, tool, workspace};

use crate::{Folder, Tree, line_of, list};

const SOURCE: &str = include_str!("program.c");

/// A folder with `app` and `plugin.so` in it.
fn built(flags: &str) -> Option<Folder> {
    let (folder, cc) = Folder::new().zip(tool("cc"))?;
    fs::write(folder.path().join("program.c"), SOURCE).unwrap();
    std::os::unix::fs::symlink(workspace().join("tau-c/include"), folder.path().join("include"))
        .unwrap();
    let compile = |more: &str| {
        folder.command(
            &cc,
            &format!(
                "-O2 -Iinclude -fno-optimize-sibling-calls -fomit-frame-pointer program.c {flags} {more}"
            ),
        )
    };
    stdout_of(&mut compile("-DPLUGIN -shared -fPIC -o plugin.so"));
    stdout_of(
        compile("-o app -pthread -ldl")
            .args(flags.contains("TIMED").then(|| library("libtau_c.so"))),
    );
    Some(folder)
}

fn assert_family(tree: &Tree, in_child: &str) {
    tree.assert_percent("in_thread > in_plugin", 25.0, 8.0);
    tree.assert_percent("family > inlined:spin", 25.0, 8.0);
    tree.assert_percent(in_child, 50.0, 8.0);
    let plugin = tree.ending("> in_plugin").next().expect("it has samples");
    assert_eq!(plugin["line"], line_of(SOURCE, "plugin"));
    assert!(!tree.problems().contains("unknown"), "{}", tree.problems());
}

#[test]
fn any_program_is_sampled_with_its_threads_children_and_plugins() {
    let Some(folder) = built("-g") else { return };
    let output = folder.tau("run --sample -- sh -c").arg("./app; exit 3").output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("program.c:"), "{output:?}");
    assert_family(&folder.tree(""), "{.TAU application} > main > family > in_child");
}

#[test]
fn a_program_with_timers_samples_its_threads_children_and_plugins() {
    let Some(folder) = built("-g -DTIMED") else { return };
    // The runtime is in a library, so `tau run` samples too; nothing is counted twice.
    stdout_of(&mut folder.tau("run -q --sample -- ./app"));
    let tree = folder.tree("");
    assert_family(&tree, "{main} > {in_child} > in_child");
    assert!(tree.estimate("{.TAU application}") < 6e8);
}

#[test]
fn a_program_keeps_its_signals_descriptors_and_output() {
    for (flags, launch) in [("-DTIMED", "run -q -- ./app"), ("", "run -q --sample -- ./app")] {
        let Some(folder) = built(flags) else { return };
        let mut run = folder.tau(launch);
        run.arg("touchy").env("TAU_SAMPLE_EVENTS", "CPU_TIME,BLOCKTIME,REALTIME");
        assert_eq!(stdout_of(&mut run), "0 signals, 0 interrupted, 0 moved\n");
        for source in ["CPU_TIME", "BLOCKTIME"] {
            assert!(
                folder.tree(&format!("--metric {source}")).estimate("> touchy") > 5e7,
                "{source}"
            );
        }
    }
}

#[test]
fn ranks_without_timers_make_one_run() {
    let Some(folder) = built("-g") else { return };
    for rank in ["0", "1"] {
        let mut run = folder.tau("run -q --sample -- ./app");
        stdout_of(run.envs([("PMI_RANK", rank), ("PMI_SIZE", "2"), ("PMI_JOBID", "7")]));
    }
    let [all, one] = ["", "--ranks 1"].map(|ranks| folder.tree(ranks).estimate("> in_child"));
    assert!((one / all - 0.5).abs() < 0.15, "{one} of {all}");
}

#[test]
fn missing_lines_and_symbols_come_with_their_remedies() {
    for (flags, remedy) in
        [("", "with debug information (-g)"), ("-s", "with neither `-s` nor `strip`")]
    {
        let Some(folder) = built(flags) else { return };
        stdout_of(&mut folder.tau("run -q --sample -- ./app"));
        folder.tree("").assert_says(remedy);
    }
}

#[test]
fn each_inlined_lambda_has_a_row_at_its_own_line() {
    const LAMBDAS: &str = include_str!("lambdas.cpp");
    let Some((folder, compiler)) = Folder::new().zip(tool("g++")) else { return };
    fs::write(folder.path().join("lambdas.cpp"), LAMBDAS).unwrap();
    stdout_of(&mut folder.command(&compiler, "-O2 -g lambdas.cpp -o app"));
    stdout_of(&mut folder.tau("run -q --sample -- ./app"));
    let report = folder.json("report");
    let [short, long, functor] = ["short", "long", "functor"].map(|mark| line_of(LAMBDAS, mark));
    for (name, line) in [
        (format!("first::{{lambda@{short}}}"), short),
        (format!("main::{{lambda@{long}}}"), long),
        ("Functor::operator()".to_owned(), functor),
    ] {
        let row = list(&report["rows"]).iter().find(|row| row["name"] == name);
        assert!(row.is_some_and(|row| row["line"] == line), "{name} in {report:#}");
    }
    assert!(stdout_of(folder.tau("report --callers").arg("double step<3>(long)")).contains("main"));
}

#[test]
fn debug_information_may_be_in_a_file_of_its_own() {
    let Some((folder, objcopy)) = built("-g").zip(tool("objcopy")) else { return };
    stdout_of(
        &mut folder.command(&objcopy, "--only-keep-debug --compress-debug-sections app app.debug"),
    );
    stdout_of(&mut folder.command(&objcopy, "--strip-all --add-gnu-debuglink=app.debug app"));
    stdout_of(&mut folder.tau("run -q --sample -- ./app"));
    assert_family(&folder.tree(""), "family > in_child");
}

#[test]
fn names_outlive_a_rebuild_once_they_have_been_read() {
    let Some(folder) = built("-g") else { return };
    for run in ["read", "unread"] {
        stdout_of(folder.tau("run -q --sample -- ./app").env("TAU_RUN_ID", run));
    }
    let before = folder.tree("tau-runs/read");
    fs::copy(folder.path().join("plugin.so"), folder.path().join("app")).unwrap();
    assert_eq!(folder.tree("tau-runs/read").answer, before.answer);
    let unread = folder.tree("tau-runs/unread");
    unread.assert_says("app has changed since the run");
    unread.assert_percent("> [app]", 100.0, 10.0);
}

#[test]
fn a_limit_on_the_size_of_files_ends_only_the_samples() {
    let Some(folder) = Folder::new() else { return };
    let limited =
        "ulimit -f 1; exec $0 run -q --sample -- env -u TAU_SAMPLING -u TAU_PROFILE $1 split 200";
    let mut shell = folder.command("sh", "-c");
    let output = shell.args([limited, crate::TAU]).arg(crate::sampled()).output().unwrap();
    let is_told = String::from_utf8_lossy(&output.stderr).contains("samples are lost");
    assert!(output.status.success() && is_told, "{output:?}");
}
