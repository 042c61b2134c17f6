//! The algorithms that each event goes through, and what each needs.
//!
//! ```text
//! read ─┬─ cluster ── fit ──────────┬─ write
//!       ├─ calibrate ── find_jets ──┤
//!       └─ monitor ─────────────────┘
//! ```

use std::time::Duration;

use tau::Timer;

/// One step in processing an event.
pub struct Algorithm {
    pub name: &'static str,
    pub timer: Timer,
    /// The indices of the algorithms whose results it reads.
    pub inputs: &'static [usize],
    /// How long it takes on a worker. The work is simulated by sleeping.
    pub work: Duration,
    pub place: Place,
}

/// Where an algorithm runs.
#[derive(Clone, Copy)]
pub enum Place {
    Worker,
    /// On the device, while its worker turns to other tasks.
    Device,
    /// On the device, while its worker waits.
    DeviceAndWait,
}

/// The algorithms, each after its inputs. The longest chain goes through `fit`.
pub fn algorithms() -> Vec<Algorithm> {
    let algorithm = |name, inputs, milliseconds, place| Algorithm {
        name,
        timer: Timer::new(name),
        inputs,
        work: Duration::from_millis(milliseconds),
        place,
    };
    vec![
        algorithm("read", &[], 10, Place::Worker),
        algorithm("cluster", &[0], 20, Place::Device),
        algorithm("fit", &[1], 60, Place::Worker),
        algorithm("calibrate", &[0], 15, Place::Device),
        algorithm("find_jets", &[3], 20, Place::Worker),
        algorithm("monitor", &[0], 15, Place::Worker),
        algorithm("write", &[2, 4, 5], 10, Place::Worker),
    ]
}
