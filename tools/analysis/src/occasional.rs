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

/// The name and the work of the busiest of a rank's threads so far, besides its main one.
#[derive(Default)]
pub struct BusiestThread(String, f64);

impl BusiestThread {
    /// Adds the thread that was created next, and returns whether it has little work and is of another pool.
    pub fn is_helped_by(&mut self, name: &str, work: f64) -> bool {
        let pool = name.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_helper = work < LIGHT * self.1 && pool != self.0;
        if work > self.1 {
            *self = Self(pool, work);
        }
        is_helper
    }
}
