//! Logging in.

use std::time::{Duration, Instant};

use tau::tau_profile;

#[tau_profile]
pub async fn login(off_the_workers: bool) {
    if off_the_workers {
        tokio::task::spawn_blocking(tau::carry(hash_password)).await.expect("it does not panic");
    } else {
        hash_password();
    }
}

/// Like a real password hash, it is slow on purpose.
#[tau_profile]
fn hash_password() {
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(30) {
        std::hint::spin_loop();
    }
}
