//! A simulated accelerator with one queue. Like a real one it knows nothing of the profiler: it
//! only says afterwards when each kernel ran.

use std::ops::Range;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

/// What to call with the times at which a kernel began and ended.
type Callback<'a> = Box<dyn FnOnce(Range<Instant>) + Send + 'a>;

#[derive(Clone)]
pub struct Device<'a>(Sender<(Duration, Callback<'a>)>);

impl<'a> Device<'a> {
    /// Starts the device. It stops when all its handles are gone.
    pub fn start(threads: &'a Scope<'a, '_>) -> Self {
        let (queue, kernels) = channel::<(Duration, Callback)>();
        threads.spawn(move || {
            for (work, done) in kernels {
                let began = Instant::now();
                thread::sleep(work);
                done(began..Instant::now());
            }
        });
        Self(queue)
    }

    pub fn launch(&self, work: Duration, done: impl FnOnce(Range<Instant>) + Send + 'a) {
        self.0.send((work, Box::new(done))).expect("the device outlives its handles");
    }
}
