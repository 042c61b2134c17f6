//! The size of a report, and the viewer's speed and memory on a wide profile and a long trace.
//!
//! Arguments: the heat example's program, the number of events, and the number of ranks and timers.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/view/fixtures.rs"]
mod fixtures;

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use tau_model::{Event, EventKind, Metric, Region};
use tau_testkit::bench::{peak_megabytes, report};
use tau_testkit::{command, scratch, stdout_of, tool};
use tau_view::{Options, Server, Viewer};

const LOCATIONS: u32 = 64;
const TIMERS: u32 = 20;

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    (work(), began.elapsed().as_secs_f64())
}

fn open(run: &Path, cache: Option<&Path>) -> Viewer {
    let (run, cache) = (Some(run.to_owned()), cache.map(Path::to_owned));
    Viewer::open(&Options { run, cache, ..Options::default() }).unwrap()
}

/// The milliseconds that `benches/browser.js` measures on a served run, if there is a browser.
fn in_browser(viewer: Arc<Viewer>, case: &str) -> Option<Vec<f64>> {
    let (node, chromium) = (tool("node")?, tool("chromium")?);
    let server = Server::bind(0).unwrap();
    let mut script = command(node, Path::new(env!("CARGO_MANIFEST_DIR")));
    script.env("BROWSER_PROGRAM", chromium).args(["benches/browser.js", case, &server.url()]);
    std::thread::spawn(move || server.serve(viewer));
    Some(serde_json::from_str(&stdout_of(&mut script)).unwrap())
}

fn example(program: &Path) {
    let folder = scratch();
    stdout_of(command(program, folder.path()).env("TAU_TRACE", "1").arg("--profile"));
    let mut page = Vec::new();
    open(folder.path(), None).write(false, &mut page).unwrap();
    report("view: the traced example's report", page.len() as f64 / 1e6, "MB", 1.0);
}

/// Calls of random lengths, nested up to five deep, in bursts between long pauses.
fn write_trace(folder: &Path, events: u64) {
    let mut run = fixtures::empty_run(LOCATIONS, vec![Metric::time()]);
    (0..TIMERS).for_each(|i| _ = run.intern_region(Region::named(format!("solver::stage_{i}"))));
    let mut writer = tau_otf2::Writer::create(folder, &run).unwrap();
    for location in 0..LOCATIONS as usize {
        let (mut random, mut time, mut open) = (location as u64, 0, Vec::new());
        let mut stream = (1..=events / u64::from(LOCATIONS) / 2 * 2).rev().map(|left| {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            time += random >> if left % 3000 == 0 { 43 } else { 53 };
            let depth = open.len() as u64;
            let kind = match open.pop_if(|_| depth >= left || depth > 1 + (random >> 40) % 4) {
                Some(region) => EventKind::Exit(region),
                None => {
                    EventKind::Enter(*open.push_mut((random >> 32) as u32 % 4 + 4 * depth as u32))
                }
            };
            Event { time, kind }
        });
        let batch =
            || Some(stream.by_ref().take(4096).collect::<Vec<_>>()).filter(|b| !b.is_empty());
        std::iter::from_fn(batch).for_each(|batch| writer.write(location, &batch).unwrap());
    }
    writer.finish(&run).unwrap();
}

fn long_trace(events: u64) {
    let folder = scratch();
    let (run, cache) = (folder.path().join("run"), folder.path().join("cache"));
    write_trace(&run, events);
    let ((), merging) = timed(|| {
        let streams = tau_trace::open(&run).unwrap().streams;
        tau_trace::Merge::new(streams).for_each(|event| _ = black_box(event));
    });
    let (_, first) = timed(|| open(&run, Some(&cache)));
    let (viewer, second) = timed(|| Arc::new(open(&run, Some(&cache))));
    report(&format!("view: open {events} events of OTF2"), first / merging, "x merging", 3.0);
    report("view: open them again", second, "s", 1.0);
    // The waits are found in the background, which would compete with the browser.
    viewer.answer("waits").unwrap();
    if let Some(mut times) = in_browser(viewer, "timeline") {
        times.sort_by(f64::total_cmp);
        report("view: zoom or pan until drawn, median", times[times.len() / 2], "ms", 100.0);
        report("view: zoom or pan until drawn, slowest", times[times.len() - 1], "ms", 100.0);
    }
    report("view: the server's peak memory", peak_megabytes(), "MB", 500.0);
}

fn wide_profile(size: u32) {
    let folder = scratch();
    fixtures::flat(folder.path(), size, |rank| {
        let time = |timer: u32| f64::from(1 + (rank * 31 + timer * 17) % 97 + 9000 / (timer + 1));
        (0..size).map(|timer| (format!("app::stage_{timer}"), 10, time(timer))).collect()
    });
    let (viewer, opening) = timed(|| open(&folder.path().join("MULTI__TIME"), None));
    if let Some(times) = in_browser(viewer.into(), "nodes") {
        let case = format!("view: {size} ranks x {size} timers, until Nodes is drawn");
        report(&case, opening + times[0] / 1e3, "s", 2.0);
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [program, events, size] = &arguments[..] else {
        return eprintln!("run this through bench/sections/view");
    };
    long_trace(events.parse().unwrap());
    example(Path::new(program));
    wide_profile(size.parse().unwrap());
}
