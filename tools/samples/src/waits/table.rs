//! Tells from the library functions at the end of a stack what a thread or a task waits for.

use tau_model::Role;
use tau_model::Role::{Barrier, Idle, Wait};
use tau_model::WaitKind::{self, Channel, Condition, Lock, Task};

use crate::frames::Known;
use crate::source_files::CrateFile;

/// The crates whose functions wait on their callers' behalf.
const CRATES: [&str; 14] = [
    "parking_lot",
    "lock_api",
    "crossbeam",
    "flume",
    "once_cell",
    "dashmap",
    "rayon",
    "tokio",
    "mio",
    "futures",
    "async_channel",
    "async_lock",
    "event_listener",
    "parking",
];

const CHANNELS: &str = "mpmc mpsc crossbeam_channel flume async_channel oneshot broadcast watch";

/// A kind of wait: the name that it is shown under, what it is on, and what its time counts as.
pub type Meaning = (&'static str, WaitKind, Role);

/// A frame matches a rule if its function or file has one of the first words, and its function's own name
/// starts with one of the second. The first rule that a frame matches decides.
type Rule = (&'static str, &'static str, Meaning);

/// Its stack is the same whether it sends or receives. [`of_select`] tells which.
pub const SELECT: Meaning = ("select!", Channel, Idle);

/// What a `select!` has waited for, by the call that woke it.
const OF_SELECTS: &[Rule] = &[
    (CHANNELS, "recv try_recv start_recv read", ("select! to send", Channel, Wait)),
    (CHANNELS, "send try_send start_send write", ("select! to receive", Channel, Idle)),
];

const OF_THREADS: &[Rule] = &[
    (
        "mpmc/waker channel/waker channel/src/waker",
        "register unregister notify disconnect",
        ("a channel's inner lock", Lock, Wait),
    ),
    (
        "mutex word_lock",
        "lock_contended lock_slow bump_slow blocking_lock",
        ("Mutex::lock()", Lock, Wait),
    ),
    (
        "rwlock",
        "read_contended lock_shared lock_upgradable blocking_read",
        ("RwLock::read()", Lock, Wait),
    ),
    (
        "rwlock",
        "write_contended lock_exclusive wait_for_readers upgrade blocking_write",
        ("RwLock::write()", Lock, Wait),
    ),
    (
        "barrier latch.h std/latch",
        "wait arrive_and_wait",
        ("Barrier::wait()", WaitKind::Barrier, Barrier),
    ),
    (CHANNELS, "send blocking_send", ("Sender::send()", Channel, Wait)),
    (CHANNELS, "recv blocking_recv", ("Receiver::recv()", Channel, Idle)),
    (CHANNELS, "run_select run_ready select", SELECT),
    ("rayon_core/sleep rayon_core/src/sleep", "sleep", ("rayon::sleep()", Condition, Idle)),
    ("rayon_core", "wait_and_reset in_worker_cold", ("rayon::join()", Task, Idle)),
    ("tokio", "park wait_timeout", ("tokio::park()", Condition, Idle)),
    (
        "tokio/runtime/blocking tokio/src/runtime/blocking",
        "run",
        ("tokio::park()", Condition, Idle),
    ),
    ("wait_group", "wait", ("WaitGroup::wait()", Task, Idle)),
    ("condvar", "wait", ("Condvar::wait()", Condition, Idle)),
    ("thread/scoped", "scope", ("thread::scope()", Task, Idle)),
    (
        "sync/once parking_lot/once parking_lot/src/once once_cell",
        "call wait initialize",
        ("Once::call_once()", Lock, Wait),
    ),
    ("__cxa_guard", "__cxa_guard_acquire", ("__cxa_guard_acquire()", Lock, Wait)),
    ("__atomic_futex", "_M_futex_wait", ("std::future::wait()", Task, Idle)),
    (
        "atomic_wait __platform_wait semaphore",
        "__atomic_wait __platform_wait _M_acquire",
        ("std::atomic::wait()", Condition, Idle),
    ),
    ("thread park", "park", ("thread::park()", Condition, Idle)),
];

const OF_TASKS: &[Rule] = &[
    ("mutex", "lock acquire poll", ("Mutex::lock()", Lock, Wait)),
    ("rwlock", "read", ("RwLock::read()", Lock, Wait)),
    ("rwlock", "write", ("RwLock::write()", Lock, Wait)),
    (CHANNELS, "send reserve poll_ready", ("Sender::send()", Channel, Wait)),
    ("barrier", "wait", ("Barrier::wait()", WaitKind::Barrier, Barrier)),
    (CHANNELS, "recv poll changed", ("Receiver::recv()", Channel, Idle)),
    ("semaphore", "acquire poll", ("Semaphore::acquire()", Lock, Wait)),
    ("notify", "poll", ("Notify::notified()", Condition, Idle)),
    ("task/join join_set", "poll", ("JoinHandle", Task, Idle)),
    ("tokio/time tokio/src/time", "poll", ("a timer", Condition, Idle)),
    ("runtime/io io/driver", "poll readiness", ("I/O", Condition, Idle)),
    ("yield_now", "poll yield_now", ("yield_now()", Condition, Idle)),
];

/// What a thread waits for. The stack comes outermost first.
pub fn of_thread(stack: &[&Known]) -> Option<Meaning> {
    look_up(OF_THREADS, stack)
}

/// The same for a task that is about to be suspended.
pub fn of_task(stack: &[&Known]) -> Option<Meaning> {
    look_up(OF_TASKS, stack)
}

/// What a `select!` waited for most, given the stack of each call that woke it and the time waited.
pub fn of_select(wakers: impl Iterator<Item = (Vec<Known>, u64)>) -> Meaning {
    let known = Vec::from_iter(
        wakers.map(|(stack, time)| (look_up(OF_SELECTS, &Vec::from_iter(&stack)), time)),
    );
    let time_of = |meaning| {
        known.iter().filter(|it| it.0 == Some(meaning)).map(|it| u128::from(it.1)).sum::<u128>()
    };
    let longest = OF_SELECTS.iter().map(|rule| rule.2).max_by_key(|&meaning| time_of(meaning));
    longest.filter(|&meaning| time_of(meaning) > 0).unwrap_or(SELECT)
}

fn look_up(rules: &[Rule], stack: &[&Known]) -> Option<Meaning> {
    let in_libraries = stack.iter().rev().take_while(|known| is_library(known));
    let frames = Vec::from_iter(in_libraries.map(|known| (place_of(known), &known.signature.name)));
    let matches = |(places, names, _): &&Rule| {
        frames.iter().any(|(place, name)| {
            names.split(' ').any(|start| name.starts_with(start))
                && places.split(' ').any(|word| place.contains(word))
        })
    };
    rules.iter().find(matches).map(|rule| rule.2)
}

/// A frame's function and file, spelt alike. Line tables alone give an inlined function no path.
fn place_of(known: &Known) -> String {
    let file = crate_and_path(&known.frame.file).map(|(name, path)| format!("{name}/{path}"));
    let in_library =
        ["/library/", "/c++/"].into_iter().find_map(|it| known.frame.file.split_once(it));
    let file = file.as_deref().or(in_library.map(|it| it.1)).unwrap_or_default();
    format!("{} {file}", known.signature.path).to_lowercase().replace("::", "/").replace('-', "_")
}

/// For a file such as `.../tokio-1.55.0/src/sync/mutex.rs`: `tokio`, and `src/sync/mutex.rs`.
fn crate_and_path(file: &str) -> Option<(&str, &str)> {
    CrateFile::of(file).filter(|it| !it.version.is_empty()).map(|it| (it.name, it.path))
}

/// Whether a frame is of the system, of the profiler, or of one of [`CRATES`] or their parts.
pub fn is_library(known: &Known) -> bool {
    const PARTS: [&str; 8] =
        ["", "_core", "_channel", "_utils", "_util", "_executor", "_stream", "_task"];
    let is_known = |name: &str| {
        let name = name.replace('-', "_");
        CRATES.iter().any(|it| name.strip_prefix(it).is_some_and(|rest| PARTS.contains(&rest)))
    };
    let of_name = known.signature.path.split_once("::").map(|it| it.0);
    let of_file = crate_and_path(&known.frame.file).map(|it| it.0);
    // Without its file, a trait's method for a reference to a standard type is known only by that type.
    let is_for_reference =
        known.frame.file.is_empty() && known.frame.function.starts_with("<&core::");
    known.is_system
        || known.is_profiler
        || is_for_reference
        || of_name.into_iter().chain(of_file).any(is_known)
}

#[test]
fn a_wait_is_known_by_the_library_frames_after_the_programs_last() {
    for (stack, expected) in [
        ("a::f std::sys::sync::mutex::futex::Mutex::lock_contended", Some("Mutex::lock()")),
        (
            "a::f parking_lot::condvar::Condvar::wait_until_internal parking_lot::raw_mutex::RawMutex::lock_slow",
            Some("Mutex::lock()"),
        ),
        (
            "a::f send<u8>@/rustc/1/library/std/src/sync/mpmc/array.rs std::thread::Thread::park",
            Some("Sender::send()"),
        ),
        (
            "a::f recv<u8>@/x/crossbeam-channel-0.5.15/src/channel.rs std::thread::park",
            Some("Receiver::recv()"),
        ),
        (
            "std::thread::scoped::scope a::main::{{closure}} std::thread::park",
            Some("thread::park()"),
        ),
        (
            "rayon_core::sleep::Sleep::sleep std::sys::sync::condvar::futex::Condvar::wait",
            Some("rayon::sleep()"),
        ),
        ("a::f crossbeam_channel::select::run_select std::thread::park", Some("select!")),
        ("a::mutex::lock_slow", None),
        ("[app]", None),
    ] {
        assert_eq!(of_thread(&Vec::from_iter(&frames(stack))).map(|it| it.0), expected, "{stack}");
    }
}

#[test]
fn a_select_is_known_by_the_calls_that_woke_it() {
    let [recv, send] = ["Receiver<T>::recv", "Sender<T>::try_send"]
        .map(|it| format!("a::f crossbeam_channel::channel::{it}"));
    let of = |wakers: &[(&str, u64)]| of_select(wakers.iter().map(|it| (frames(it.0), it.1)));
    assert_eq!(of(&[(&recv, 3), (&send, 4), (&recv, 2)]), ("select! to send", Channel, Wait));
    assert_eq!(
        of(&[(&recv, 3), (&send, 4), ("a::send", 9)]),
        ("select! to receive", Channel, Idle)
    );
    assert_eq!(of(&[("a::recv", 9)]), SELECT);
}

/// A stack of frames such as `function@file`.
#[cfg(test)]
fn frames(stack: &str) -> Vec<Known> {
    let known = |text: &str| {
        let (function, file) = text.split_once('@').unwrap_or((text, ""));
        let (function, file) = (function.to_owned(), file.to_owned());
        Known::new(tau_model::samples::Frame { function, file, ..Default::default() })
    };
    stack.split(' ').map(known).collect()
}
