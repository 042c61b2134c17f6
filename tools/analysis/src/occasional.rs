//! Finds the OpenMP workers that only some regions use, such as those of nested teams, and the helpers of workers.
//!
//! Taking them for members of the team would count them as idle for all the time in which they do not exist.

/// Such a worker lives for less than this share of another worker's life.
const SHORT: f64 = 0.5;
/// It also does less than this share of another worker's work.
const LIGHT: f64 = 0.1;

/// The longest life and the most work among a rank's workers so far.
#[derive(Default)]
pub struct EarlierWorkers {
    life: f64,
    work: f64,
}

impl EarlierWorkers {
    /// Adds the worker that was created next, and returns whether it is an occasional one.
    pub fn is_occasional(&mut self, life: f64, work: f64) -> bool {
        (self.life, self.work) = (self.life.max(life), self.work.max(work));
        life < SHORT * self.life && work < LIGHT * self.work
    }
}

/// Tells a rank's helper threads from its workers. A helper has little work, and is not of the busiest thread's pool.
pub struct Helpers<T> {
    /// The pool and the work of the busiest thread so far, besides the main one.
    busiest: (String, f64),
    /// The threads that may turn out to be helpers, with their pools and their work.
    held: Vec<(String, f64, T)>,
}

impl<T> Default for Helpers<T> {
    fn default() -> Self {
        Self { busiest: Default::default(), held: Vec::new() }
    }
}

impl<T> Helpers<T> {
    /// Adds a thread, and gives it back if it is sure to be a worker in a run that takes `wall`.
    pub fn add(&mut self, name: &str, work: f64, wall: f64, thread: T) -> Option<T> {
        let pool = name.replace(|letter: char| letter.is_ascii_digit(), "");
        if work > self.busiest.1 {
            self.busiest = (pool.clone(), work);
        }
        if work >= LIGHT * wall {
            return Some(thread);
        }
        self.held.push((pool, work, thread));
        None
    }

    /// The threads that were not given back, each with whether it is a helper.
    pub fn finish(self) -> impl Iterator<Item = (T, bool)> {
        let (of_busiest, most) = self.busiest;
        (self.held.into_iter())
            .map(move |(pool, work, thread)| (thread, work < LIGHT * most && pool != of_busiest))
    }
}
