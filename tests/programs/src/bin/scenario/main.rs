//! Small programs with known answers. The first argument names one.

mod adapters;
mod api;
#[cfg(target_os = "linux")]
mod chaos;
mod endings;
#[cfg(target_os = "linux")]
mod forks;
mod futures;
mod growth;
mod hazards;
mod os;
#[cfg(target_os = "linux")]
mod process_calls;
mod processes;
mod random;
mod ranks;
mod script;
#[cfg(target_os = "linux")]
mod survival;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = || arguments[1].parse().expect("a number");
    match arguments[0].as_str() {
        "script" => script::run(&arguments[1..]),
        "from-stdin" => script::from_stdin(),
        "random" => random::run(number(), arguments.get(2).map_or(300, |n| n.parse().unwrap())),
        "rank" => ranks::run(number() as u32),
        "groups" => api::groups(),
        "everything" => api::everything(),
        "reselect" => api::reselect(),
        "unwinding" => api::unwinding(),
        "overlap" => api::overlap(),
        "phases" => api::phases(),
        "tiny" => api::tiny(number()),
        "deep" => api::deep(number()),
        "distinct" => api::distinct(number()),
        "walk" => growth::walk(number()),
        "repeat" => growth::repeat(number()),
        "long-names" => growth::long_names(number()),
        "waits" => adapters::waits(),
        "locks-taken" => adapters::locks_taken(),
        "nothing" => {}
        "interleaved" => futures::interleaved(),
        "ready" => futures::ready(),
        "awaits" => futures::awaits(),
        "tokio" => futures::tokio(),
        "stolen" => futures::stolen(),
        "pool" => processes::pool(),
        "short-threads" => processes::short_threads(number()),
        "thread-id" => println!("{:?}", std::thread::spawn(|| {}).thread().id()),
        "fork" => processes::fork(),
        #[cfg(target_os = "linux")]
        "unprepared-fork" => forks::unprepared(&arguments[1]),
        #[cfg(target_os = "linux")]
        "unshare" => hazards::unshare(),
        #[cfg(target_os = "linux")]
        "chaos" => chaos::run(number()),
        #[cfg(target_os = "linux")]
        "survive" => survival::run(&arguments[1]),
        "busy-at-exit" => hazards::busy_at_exit(),
        "spawn" => processes::spawn(),
        "node" => processes::node(number() as u32),
        "end" => endings::end(&arguments[1]),
        "forever" => endings::forever(),
        "hang" => endings::hang(),
        "destructors" => hazards::destructors(),
        "signals" => hazards::signals(),
        "errno" => hazards::errno(),
        "removed-folder" => hazards::removed_folder(),
        #[cfg(unix)]
        "cancelled" => hazards::cancelled(),
        #[cfg(unix)]
        "main-ends-first" => hazards::main_ends_first(),
        #[cfg(unix)]
        "default-sigpipe" => os::restore_default_sigpipe(),
        other => panic!("there is no scenario {other}"),
    }
}
