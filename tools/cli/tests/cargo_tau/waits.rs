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
use std::time::Duration;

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
    runtime.spawn(renew());
    runtime.block_on(runtime.spawn(serve())).unwrap();
}
"#;

#[test]
fn a_lock_of_parking_lot_and_an_await_are_named_with_their_holders() {
    let project = Project::new(SERVICE);
    let mut run = project.cargo_tau("run");
    stdout_of(run.env("TAU_ASYNC_READY", "1").env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"));
    let json = stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), "waits --json"));
    let waits: Value = serde_json::from_str(&json).unwrap();
    let describe = |list: &str| {
        let places = waits["locks"][list].as_array().unwrap();
        let it = places.iter().find(|it| it["class"] == "contention").expect(&json);
        let (waiter, holder) = (&it["waiting_in"], &it["released_by"][0]["name"]);
        format!("{}:{} {} {} {holder}", waiter["name"], waiter["line"], it["call"], it["object"])
            .replace('"', "")
    };
    assert_eq!(
        describe("places"),
        "sim::lookup:18 Mutex::lock() sim::CACHE sim::refresh",
        "{json}"
    );
    assert_eq!(describe("awaits"), "sim::serve:9 Mutex::lock() null sim::renew", "{json}");
}
