//! The report and the load balance of a very large job, beside the time of reading its files.
//!
//! Usage: `scale RUN_FILE [RANKS [TIMERS]]`. The job is generated twice: as TAU's text files, and
//! as copies of the run file, which should have that many timers too. The commands read their files
//! on a second thread; the floor has one.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Instant;

use tau_analysis::{imbalance, report, verdict};
use tau_model::runfile::layout::{self, header};
use tau_model::text::{self, TextFiles, TextReader};
use tau_model::*;
use tau_testkit::bench;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let run_file = fs::read(arguments.next().ok_or("usage: scale RUN_FILE [RANKS [TIMERS]]")?)?;
    let mut size = |usual| arguments.next().map_or(Ok(usual), |size| size.parse::<u32>());
    let (ranks, timers) = (size(100_000)?, size(200)?);
    measure("text files", ranks, |folder| write_text_files(folder, ranks, timers))?;
    measure("run files", ranks, |folder| copy_run_file(folder, ranks, run_file))?;
    bench::report("these commands, memory", bench::peak_megabytes(), "MB", 500.0);
    Ok(())
}

fn measure(what: &str, ranks: u32, generate: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let scratch = tau_testkit::scratch();
    let folder = scratch.path();
    generate(folder)?;
    let (mut floors, mut reports, mut balances) = (Vec::new(), Vec::new(), Vec::new());
    let mut summaries = Vec::new();
    for _ in 0..ROUNDS {
        let floor = seconds(|| read_files(folder))?;
        reports.push(seconds(|| run_report(folder, ranks))? / floor);
        balances.push(seconds(|| run_imbalance(folder, ranks))? / floor);
        summaries.push(seconds(|| run_summary(folder, ranks))? / floor);
        floors.push(floor);
    }
    println!("{what} of {ranks} ranks; reading them takes {:.2} s", bench::median(floors));
    bench::report(&format!("tau report, {what}"), bench::median(reports), "x reading", 4.0);
    bench::report(&format!("tau imbalance, {what}"), bench::median(balances), "x reading", 4.0);
    bench::report(&format!("tau summary, {what}"), bench::median(summaries), "x reading", 8.0);
    Ok(())
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let began = Instant::now();
    work()?;
    Ok(began.elapsed().as_secs_f64())
}

/// Lists the folder and reads every file into one buffer, and does nothing with it.
fn read_files(folder: &Path) -> Result<()> {
    let mut buffer = Vec::new();
    for entry in fs::read_dir(folder)? {
        buffer.clear();
        File::open(entry?.path())?.read_to_end(&mut buffer)?;
    }
    Ok(())
}

fn open(folder: &Path) -> Result<Box<dyn ProfileReader>> {
    Ok(match runfile::find_run(folder) {
        Some(run) => Box::new(runfile::open_profile(&run)?),
        None => Box::new(TextReader::new(TextFiles::in_folder(folder)?.ok_or("no profile")?)),
    })
}

fn run_report(folder: &Path, ranks: u32) -> Result<()> {
    let answer = report::report(&mut *open(folder)?, &report::Options::default())?;
    assert_eq!(answer.overview.rank_count, u64::from(ranks));
    Ok(tau_render::report::write_text(&answer, &mut io::sink(), None)?)
}

fn run_summary(folder: &Path, ranks: u32) -> Result<()> {
    let answer = verdict::verdict(&mut *open(folder)?, None, Default::default)?;
    assert_eq!(answer.rank_count, u64::from(ranks));
    Ok(tau_render::verdict::write_text(&answer, None, &mut io::sink(), None)?)
}

fn run_imbalance(folder: &Path, ranks: u32) -> Result<()> {
    let answer = imbalance::imbalance(&mut *open(folder)?, &imbalance::Options::default())?;
    assert_eq!(answer.count, u64::from(ranks));
    Ok(tau_render::imbalance::write_text(&answer, &mut io::sink(), None)?)
}

/// Ranks 16 to 19 call the first timer three times as often as the rest.
fn write_text_files(folder: &Path, ranks: u32, timers: u32) -> Result<()> {
    let mut run = Run::new("generated", vec![Metric::time()]);
    run.intern_region(Region::named(ROOT_NAME));
    for timer in 1..timers {
        let name = format!("solver::part{}::Kernel<f64, 3>::apply{timer}", timer % 37);
        let (file, groups) = (format!("src/part{}.rs", timer % 37), vec!["FIELD".to_owned()]);
        run.intern_region(Region { file, line: timer, groups, ..Region::named(name) });
    }
    let (mut rng, mut text) = (fastrand::Rng::with_seed(1), Vec::new());
    let metadata: Vec<_> = (0..20).map(|i| (format!("Key {i}"), format!("value {i}"))).collect();
    for node in 0..ranks {
        let (host, metadata) = (format!("node{}", node / 64), metadata.clone());
        let id = LocationId { node, ..LocationId::default() };
        run.processes = vec![Process { node, host, metadata, ..Process::default() }];
        run.locations = vec![Location { id, ..Location::default() }];
        let mut row = |region: u32| {
            let calls = if region == 1 && (16..20).contains(&node) { 30_000 } else { 10_000 };
            let time =
                (calls as f64 * 1e5 / f64::from(region + 1) * (1.0 + 0.1 * rng.f64())).round();
            let measures = Measure { inclusive: time, exclusive: time }.into();
            Row { region, totals: Totals { calls, measures, ..Totals::default() }, partial: false }
        };
        let mut profile =
            LocationProfile { rows: (0..timers).map(&mut row).collect(), ..Default::default() };
        let whole = profile.rows.iter().map(|row| row.totals.measures[0].exclusive).sum();
        profile.rows[0].totals.measures[0].inclusive = whole;
        text.clear();
        text::write(&mut text, &run, &profile, 0)?;
        fs::write(folder.join(text::file_name(id)), &text)?;
    }
    Ok(())
}

fn copy_run_file(folder: &Path, ranks: u32, mut bytes: Vec<u8>) -> Result<()> {
    let word = |index: usize| 8 * index..8 * (index + 1);
    let length = u64::from_le_bytes(bytes[word(header::LENGTH)].try_into()?);
    bytes.truncate(usize::try_from(length)?);
    for node in 0..ranks {
        bytes[word(header::PLACE)].copy_from_slice(&layout::pair(node, 0).to_le_bytes());
        fs::write(folder.join(layout::file_name(node, 0)), &bytes)?;
    }
    Ok(())
}
