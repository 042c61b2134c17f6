//! Rust programs with one planted fault each. `cases.txt` lists them, and explains the arguments.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufReader, BufWriter, Read, Write};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const ROUNDS: u32 = 10;

/// Works for so many milliseconds by the clock, however many cores there are.
macro_rules! work {
    ($ms:expr) => {{
        let (end, mut value) =
            (Instant::now() + Duration::from_secs_f64($ms / 1e3), line!() as u64);
        while Instant::now() < end {
            for _ in 0..500 {
                value = black_box(value.wrapping_mul(6364136223846793005).wrapping_add(1));
            }
        }
    }};
}

/// Defines functions that only work. Each has a constant of its own, so that the compiler merges none.
macro_rules! workers {
    ($($name:ident)*) => {$(
        #[inline(never)]
        fn $name(ms: f64) {
            black_box(stringify!($name));
            work!(ms)
        }
    )*};
}

workers!(a b c d e f g h i j k l lookup compress parse_input simulate);

/// Work in which no function stands out.
fn background(ms: f64) {
    [a, b, c, d, e, f, g, h, i, j, k, l].iter().for_each(|function| function(ms / 12.0));
}

struct Case {
    amount: f64,
    base: f64,
    who: usize,
    is_fixed: bool,
}

fn on_two_threads(job: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for number in 0..2 {
            let job = &job;
            scope.spawn(move || job(number));
        }
    });
}

#[inline(never)]
fn label_rows(rows: usize, is_fixed: bool) {
    let mut reused = Vec::<u8>::with_capacity(4096);
    for row in 0..rows {
        let mut own = Vec::with_capacity(if is_fixed { 0 } else { 2048 + row % 64 });
        let label = if is_fixed { &mut reused } else { &mut own };
        label.clear();
        label.push(row as u8);
        black_box(label);
    }
}

#[inline(never)]
fn remember(cache: &mut Vec<Vec<u8>>, entries: usize, is_fixed: bool) {
    for _ in 0..entries {
        let mut entry = Vec::<u8>::with_capacity(32 << 10);
        entry.spare_capacity_mut().iter_mut().step_by(4096).for_each(|byte| _ = byte.write(1));
        if !black_box(is_fixed) {
            cache.push(entry);
        }
    }
}

#[inline(never)]
fn log_events(out: &mut dyn Write, events: usize) {
    for _ in 0..events {
        out.write_all(b"something happened\n").unwrap();
    }
}

#[inline(never)]
fn read_header(input: &mut dyn Read, fields: usize) {
    for _ in 0..fields {
        input.read_exact(&mut [0; 4]).unwrap();
    }
}

#[inline(never)]
fn append_records(file: &mut File, records: usize, is_fixed: bool) {
    for record in 1..=records {
        file.write_all(&[0; 512]).unwrap();
        if !is_fixed || record == records {
            file.sync_data().unwrap();
        }
    }
}

static CACHE: Mutex<u64> = Mutex::new(0);

#[inline(never)]
fn refresh(ms: f64, is_fixed: bool) {
    let early = (!is_fixed).then(|| CACHE.lock().unwrap());
    work!(ms);
    *early.unwrap_or_else(|| CACHE.lock().unwrap()) += 1;
}

fn pipeline(case: &Case) {
    let (sender, receiver) = mpsc::sync_channel(1);
    let (items, extra) = (50.0, if case.is_fixed { 0.0 } else { case.amount });
    let each = (case.base + extra) / items;
    let consumer = thread::spawn(move || receiver.iter().for_each(|()| compress(each)));
    for _ in 0..items as u32 {
        background(case.base / items);
        sender.send(()).unwrap();
    }
    drop(sender);
    consumer.join().unwrap();
}

#[inline(never)]
fn poll_for_reply(ms: f64) {
    for _ in 0..ROUNDS {
        thread::sleep(Duration::from_secs_f64(ms / 1e3) / ROUNDS);
    }
}

#[cfg(feature = "tokio")]
mod tasks {
    use std::time::Duration;

    static SESSION: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

    fn fetch_blocking(wait: Duration) {
        std::thread::sleep(wait);
    }

    /// With the fault, eight requests wait one after the other. Without it they wait side by side.
    async fn handle(wait: Duration, is_fixed: bool) {
        if is_fixed { tokio::time::sleep(wait).await } else { fetch_blocking(wait) }
    }

    async fn call_backend(wait: Duration, is_fixed: bool) {
        let guard = SESSION.lock().await;
        if is_fixed {
            drop(guard);
        }
        tokio::time::sleep(wait).await;
    }

    pub fn serve(holds_lock: bool, ms: f64, is_fixed: bool) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let wait = Duration::from_secs_f64(ms / 1e3) / 15;
        let tasks = Vec::from_iter((0..16).map(|_| match holds_lock {
            true => runtime.spawn(call_backend(wait, is_fixed)),
            false => runtime.spawn(handle(wait, is_fixed)),
        }));
        tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());
    }
}

fn run(name: &str, case: &Case) {
    let Case { amount, base, who, is_fixed } = *case;
    let (count, fault, rounds) =
        (amount as usize, if is_fixed { 0.0 } else { amount }, ROUNDS as f64);
    match name {
        "flat" => background(amount),
        "even-threads" => return on_two_threads(|_| background(amount + base)),
        "hot" => lookup(fault),
        "churn" => label_rows(count, is_fixed),
        "growth" => {
            let mut cache = Vec::new();
            for _ in 0..ROUNDS {
                background(base / rounds);
                remember(&mut cache, count / ROUNDS as usize, is_fixed);
            }
            return std::mem::forget(cache);
        }
        "tiny-writes" => match (File::create("events").unwrap(), is_fixed) {
            (file, true) => log_events(&mut BufWriter::new(file), count),
            (mut file, false) => log_events(&mut file, count),
        },
        "tiny-reads" => {
            std::fs::write("header", vec![0; 4 * count]).unwrap();
            match (File::open("header").unwrap(), is_fixed) {
                (file, true) => read_header(&mut BufReader::new(file), count),
                (mut file, false) => read_header(&mut file, count),
            }
        }
        "syncs" => append_records(&mut File::create("journal").unwrap(), count, is_fixed),
        "lock" => {
            return on_two_threads(|_| {
                for _ in 0..ROUNDS {
                    refresh(amount / rounds, is_fixed);
                    background(base / rounds / 4.0);
                }
            });
        }
        "channel" => return pipeline(case),
        "serial" => {
            parse_input(2.0 * fault);
            return on_two_threads(|_| {
                parse_input(amount - fault);
                background(base);
            });
        }
        "uneven" => {
            let extra = |thread| if thread == who % 2 { fault } else { -fault };
            let job = |thread| {
                simulate((1.5 * amount + extra(thread)) / 3.0);
                background(base / 3.0);
            };
            return (0..3).for_each(|_| on_two_threads(job));
        }
        "sleep" => poll_for_reply(fault),
        #[cfg(feature = "tokio")]
        "blocking-poll" | "async-lock" => tasks::serve(name == "async-lock", amount, is_fixed),
        _ => panic!("no case is named {name}"),
    }
    background(base);
}

fn main() {
    let words = Vec::from_iter(std::env::args());
    let number = |index: usize| words[index].parse::<f64>().unwrap();
    let case = Case {
        amount: number(2),
        base: number(3),
        who: number(4) as usize,
        is_fixed: number(5) != 0.0,
    };
    let began = Instant::now();
    run(&words[1], &case);
    println!("{}", began.elapsed().as_secs_f64());
}
