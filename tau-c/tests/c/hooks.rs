//! `-finstrument-functions` with GCC and Clang.

use tau_testkit::{library, stdout_of, tool};

use crate::work::{Work, source};

#[test]
fn abandoned_calls_end_and_functions_have_their_places() {
    for (compiler, lines) in [("g++", "-gdwarf-5"), ("clang++-14", "-gdwarf-4"), ("g++", "-g0")] {
        let Some(compiler) = tool(compiler) else { continue };
        let work = Work::new();
        let libraries =
            [["-DLIBRARY=in_library", "library.so"], ["-DLIBRARY=in_another", "other.so"]]
                .map(|[name, file]| [name, "-shared", "-fPIC", "-o", file]);
        for flags in [&libraries[0][..], &libraries[1], &[]] {
            let mut compile = work.command(&compiler);
            compile
                .args(["-O2", "-finstrument-functions", lines])
                .args(flags)
                .arg(source("abandoned.cpp"));
            stdout_of(compile.arg(library("libtau_c.so")).arg("-ldl"));
        }
        stdout_of(work.command(work.folder().join("a.out")).env("TAU_PROFILE", "1"));
        let profile = work.profile();
        let helper = &profile.run.regions.iter().find(|it| it.name.starts_with("helper")).unwrap();
        let place = if lines == "-g0" {
            ("abandoned.cpp".into(), 0)
        } else {
            (source("abandoned.cpp"), 11)
        };
        assert_eq!((helper.file.clone().into(), helper.line), place);
        work.expect_paths(&[
            ("main", 1),
            ("main > parse(bool)", 6),
            ("main > parse(bool) > fail(bool)", 6),
            ("main > work()", 4),
            (&format!("main > work() > {}", helper.name), 4),
            ("main > in_another", 1),
            (&format!("main > in_another > {}", helper.name), 1),
            ("main > in_library", 1),
            (&format!("main > in_library > {}", helper.name), 1),
        ]);
    }
}

#[test]
fn longjmp_ends_the_inlined_calls_that_it_leaves() {
    for (compiler, checks) in [("gcc", "-D_FORTIFY_SOURCE=2"), ("clang-14", "-U_FORTIFY_SOURCE")] {
        let Some(compiler) = tool(compiler) else { continue };
        let work = Work::new();
        let mut compile = work.command(&compiler);
        compile.args(["-O2", "-finstrument-functions", checks]).arg(source("inlined.c"));
        stdout_of(compile.arg(library("libtau_c.so")));
        stdout_of(work.command(work.folder().join("a.out")).env("TAU_PROFILE", "1"));
        work.expect_paths(&[
            ("main", 1),
            ("main > parse", 3),
            ("main > parse > fail", 3),
            ("main > after", 3),
            ("main > survive", 3),
            ("main > survive > after", 3),
        ]);
    }
}
