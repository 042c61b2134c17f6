//! A simulated database.

use std::time::Duration;

use tau::tau_profile;
use tokio::sync::{Semaphore, SemaphorePermit};

pub struct Pool(Semaphore);

pub struct Connection<'a> {
    _permit: SemaphorePermit<'a>,
}

#[tau_profile]
impl Pool {
    pub fn connect() -> Self {
        Self(Semaphore::new(4))
    }

    pub async fn acquire(&self) -> Connection<'_> {
        Connection { _permit: self.0.acquire().await.expect("the pool is never closed") }
    }
}

#[tau_profile]
impl Connection<'_> {
    /// Returns the number of rows.
    pub async fn query(&self, key: u64) -> u64 {
        tokio::time::sleep(Duration::from_millis(1)).await;
        key % 10
    }
}
