//! `pprof` beside `wc -l` on a large set of text profiles, and its memory at ten times the files.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use tau_testkit::bench::{median, report};

const PPROF: &str = env!("CARGO_BIN_EXE_pprof");
const ROUNDS: usize = 9;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let mut size = || arguments.next().map_or(Ok(1000), |size| size.parse::<u32>());
    let (files, timers) = (size()?, size()?);
    let scratch = tau_testkit::scratch();
    let folder = scratch.path();
    let name = |node: u32| format!("profile.{node}.0.0");
    for node in 0..files {
        fs::write(folder.join(name(node)), profile(node, timers))?;
    }

    let names: Vec<_> = (0..files).map(name).collect();
    let round = |_| {
        let floor = seconds(folder, Command::new("wc").arg("-l").args(&names));
        let summary = seconds(folder, Command::new(PPROF).arg("-s"));
        [floor, summary / floor, seconds(folder, &mut Command::new(PPROF)) / floor]
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    let [floor, summary, all] = [0, 1, 2].map(|i| median(rounds.iter().map(|r| r[i]).collect()));
    println!("pprof on {files} files of {timers} timers; wc -l takes {:.0} ms", floor * 1e3);
    report("pprof -s", summary, "x wc -l", 4.0);
    report("pprof, all tables", all, "x wc -l", 8.0);
    report("pprof, memory", peak_megabytes(folder)?, "MB", 32.0);

    for node in files..10 * files {
        fs::hard_link(folder.join(name(node % files)), folder.join(name(node)))?;
    }
    report("pprof, memory at ten times the files", peak_megabytes(folder)?, "MB", 32.0);
    Ok(())
}

fn seconds(folder: &Path, command: &mut Command) -> f64 {
    let began = Instant::now();
    let status = command.current_dir(folder).env("PROFILEDIR", ".").stdout(Stdio::null()).status();
    assert!(status.is_ok_and(|status| status.success()), "{command:?} failed");
    began.elapsed().as_secs_f64()
}

/// The peak resident memory of `pprof`, as GNU `time` measures it.
fn peak_megabytes(folder: &Path) -> Result<f64, Box<dyn std::error::Error>> {
    let mut time = Command::new("time");
    let output = time.args(["-f", "%M", PPROF]).arg(folder).stdout(Stdio::null()).output()?;
    Ok(str::from_utf8(&output.stderr)?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

/// A repeatable number in `0.0..1.0` for each pair of keys (SplitMix64's finaliser).
fn noise(a: u32, b: u32) -> f64 {
    let mut bits = (u64::from(a) << 32 | u64::from(b)).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// One rank of a C++ program: long names, and times from 10 microseconds to 10 seconds.
fn profile(node: u32, timers: u32) -> String {
    const TYPES: [&str; 4] = [
        "float",
        "long",
        "Tensor<double, 3UL>",
        "Grid<double, 2UL, RectilinearMesh<2UL, double> >",
    ];
    const GROUPS: [&str; 4] = ["TAU_USER", "TAU_FIELD", "TAU_IO", "MPI"];
    let (mut rows, mut all_calls, mut all_time) = (String::new(), 0, 0);
    for timer in 1..timers {
        let of_timer = |key: u32| noise(u32::MAX - key, timer);
        let [class, argument] = [0, 1].map(|key| TYPES[(of_timer(key) * 4.0) as usize]);
        let group = GROUPS[(of_timer(2) * 4.0) as usize];
        let calls = 1 + (noise(2 * node, timer) * 1e5) as u64;
        let time =
            (10f64.powf(1.0 + 6.0 * of_timer(3)) * (0.5 + noise(2 * node + 1, timer))) as u64;
        let name = format!(
            "module{}::Update<{class}>::sweep{timer}() void (const {argument} &, int)",
            timer % 41
        );
        let _ = writeln!(rows, "\"{name}\" {calls} 0 {time} {time} 0 GROUP=\"{group}\" ");
        (all_calls, all_time) = (all_calls + calls, all_time + time);
    }
    let attribute =
        |i| format!("<attribute><name>Option {i}</name><value>choice {i}</value></attribute>");
    let metadata: String = (0..45).map(attribute).collect();
    format!(
        "{timers} templated_functions_MULTI_TIME\n\
         # Name Calls Subrs Excl Incl ProfileCalls # <metadata>{metadata}</metadata>\n\
         \"main\" 1 {all_calls} 500 {} 0 GROUP=\"TAU_DEFAULT\" \n{rows}0 aggregates\n",
        all_time + 500
    )
}
