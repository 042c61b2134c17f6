//! Small programs with known answers. The first argument names one.

mod api;
mod endings;
mod futures;
mod hostile;
mod os;
mod processes;
mod random;
mod ranks;
mod script;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = || arguments[1].parse().expect("a number");
    match arguments[0].as_str() {
        "script" => script::run(&arguments[1..]),
        "dictated" => script::dictated(),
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
        "nothing" => {}
        "interleaved" => futures::interleaved(),
        "ready" => futures::ready(),
        "tokio" => futures::tokio(),
        "stolen" => futures::stolen(),
        "pool" => processes::pool(),
        "short-threads" => processes::short_threads(number()),
        "thread-id" => println!("{:?}", std::thread::spawn(|| {}).thread().id()),
        "fork" => processes::fork(),
        "spawn" => processes::spawn(),
        "node" => processes::node(number() as u32),
        "end" => endings::end(&arguments[1]),
        "forever" => endings::forever(),
        "hang" => endings::hang(),
        "destructors" => hostile::destructors(),
        "signals" => hostile::signals(),
        "errno" => hostile::errno(),
        "vandal" => hostile::vandal(),
        #[cfg(unix)]
        "cancelled" => hostile::cancelled(),
        #[cfg(unix)]
        "abandoned" => hostile::abandoned(),
        #[cfg(unix)]
        "like-c" => os::die_of_closed_pipes(),
        other => panic!("there is no scenario {other}"),
    }
}
