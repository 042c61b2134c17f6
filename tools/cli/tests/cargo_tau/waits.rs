//! Waits on the locks and channels of published crates, and at awaits.
#![cfg(target_os = "linux")]

use serde_json::Value;
use tau_testkit::stdout_of;

use crate::project::Project;

const SERVICE: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"

[dependencies]
parking_lot = "0.12"
tokio = { version = "1", features = ["rt", "sync", "time"] }
//- ws/src/main.rs
use std::{pin::pin, task::Poll, time::Duration};

static CACHE: parking_lot::Mutex<u64> = parking_lot::Mutex::new(0);
static SESSION: tokio::sync::Mutex<u64> = tokio::sync::Mutex::const_new(0);
const LONG: Duration = Duration::from_millis(300);

async fn serve() {
    tokio::task::yield_now().await;
    *SESSION.lock().await += 1;
}

async fn renew() {
    let _session = SESSION.lock().await;
    tokio::time::sleep(LONG).await;
}

fn lookup() -> u64 {
    *CACHE.lock()
}

fn refresh() -> std::thread::JoinHandle<u64> {
    let _cache = CACHE.lock();
    let thread = std::thread::spawn(lookup);
    std::thread::sleep(LONG);
    thread
}

fn main() {
    refresh().join().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(std::future::poll_fn(|task| {
        pin!(check(task.waker().clone(), task.waker().vtable())).poll(task)
    }));
    runtime.spawn(renew());
    runtime.block_on(runtime.spawn(serve())).unwrap();
}

/// Some executors accept only their own wakers, and some reactors spin if a waker seems new.
async fn check(before: std::task::Waker, table: *const std::task::RawWakerVTable) {
    let inside = std::future::poll_fn(|task| Poll::Ready((task.waker().vtable(), task.waker().will_wake(&before))));
    let (inside, is_same) = inside.await;
    assert!(std::env::var("TAU_ASYNC_READY").is_ok() || is_same && std::ptr::eq(inside, table));
}
"#;

#[test]
fn a_lock_of_parking_lot_and_an_await_are_named_with_their_holders() {
    let project = Project::new(SERVICE);
    for (setting, waker) in [("TAU_ASYNC_READY", "sim::renew"), ("TAU_PROFILE", "null")] {
        let mut run = project.cargo_tau("run");
        stdout_of(run.env(setting, "1").env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"));
        let json = stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), "waits --json"));
        let waits: Value = serde_json::from_str(&json).unwrap();
        let describe = |list: &str| {
            let places = waits["locks"][list].as_array().unwrap();
            let it = places.iter().find(|it| it["class"] == "contention").expect(&json);
            let (waiter, holder) = (&it["waiting_in"], &it["released_by"][0]["name"]);
            format!(
                "{}:{} {} {} {holder}",
                waiter["name"], waiter["line"], it["call"], it["object"]
            )
            .replace('"', "")
        };
        assert_eq!(
            describe("places"),
            "sim::lookup:18 Mutex::lock() sim::CACHE sim::refresh",
            "{json}"
        );
        assert_eq!(
            describe("awaits"),
            format!("sim::serve:9 Mutex::lock() null {waker}"),
            "{json}"
        );
    }
}
