//! Makes the runs that `tests/browser` looks at in Chromium, as files and behind servers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use tau_testkit::{command, scratch, skip_outside_ci, stdout_of, tool};
use tau_view::{Options, Viewer};

use crate::{fixtures, options, serve};

/// Rank 700 of 1,000 is slow. Each has two instantiations of one function.
fn many_ranks(rank: u32) -> Vec<(String, u64, u64)> {
    let long = "app::Grid<alloc::vec::Vec<core::option::Option<alloc::string::String>>>::fill";
    let compute = if rank == 700 { 900 } else { 300 };
    vec![
        ("compute".into(), 3, compute),
        (long.into(), 5, 40),
        ("app::Grid<f32>::fill".into(), 2, 10),
    ]
}

fn runs(top: &Path) -> [(&'static str, Options); 7] {
    fixtures::job(&top.join("job"), 50);
    fixtures::job(&top.join("earlier"), 30);
    fixtures::service(&top.join("service"));
    fixtures::hand_off(&top.join("tasks"));
    tau_testkit::samples::write(&top.join("sampled"), fixtures::HOSTILE);
    fixtures::workspace(&top.join("sim"));
    fixtures::ticking(&top.join("large"), 110_000);
    fixtures::flat(&top.join("wide"), 1000, many_ranks);
    for ranks in [1, 2, 4] {
        let timers = |rank| {
            let serial = (rank == 0).then(|| ("read".into(), 1, 100));
            [("compute".into(), 1, 400 / u64::from(ranks))].into_iter().chain(serial).collect()
        };
        fixtures::flat(&top.join(format!("on-{ranks}")), ranks, timers);
    }
    let (baselines, workspace) = (vec![top.join("earlier")], Some(top.join("sim")));
    let scaling = vec![top.join("on-1"), top.join("on-2")];
    [
        ("job", Options { baselines, workspace, ..options(&top.join("job")) }),
        ("service", options(&top.join("service"))),
        ("tasks", options(&top.join("tasks"))),
        ("sampled", options(&top.join("sampled"))),
        ("large", options(&top.join("large"))),
        ("wide", options(&top.join("wide"))),
        ("scaled", Options { scaling, ..options(&top.join("on-4")) }),
    ]
}

#[test]
fn every_view_shows_the_right_numbers() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (Some(node), Some(chromium)) = (tool("node"), tool("chromium")) else { return };
    if !package.join("node_modules/playwright-core").exists() {
        return skip_outside_ci("Playwright is not installed: run tools/view/check-page");
    }
    let folder = scratch();
    let mut pages = BTreeMap::new();
    for (name, options) in runs(folder.path()) {
        let path = folder.path().join(format!("{name}.html"));
        Viewer::open(&options).unwrap().write(false, &mut File::create(&path).unwrap()).unwrap();
        assert!(fs::metadata(&path).unwrap().len() < 1_000_000, "{name}");
        pages.insert(format!("{name} file"), format!("file://{}", path.display()));
        pages.insert(format!("{name} served"), serve(&options).url());
    }
    let mut tests = command(node, package);
    tests.env("CHROMIUM", chromium).env("PAGES", serde_json::to_string(&pages).unwrap());
    let report = stdout_of(tests.args(["--test-reporter=tap", "tests/browser/main.js"]));
    assert!(report.contains("# fail 0") && !report.contains("# pass 0"), "{report}");
}
