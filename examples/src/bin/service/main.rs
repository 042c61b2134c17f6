//! A service on multi-threaded tokio with a fault: logging in hashes a password on a worker, and so
//! holds up other requests. Its clients are tasks, so it opens no port.
//!
//! ```text
//! service --profile &
//! tau snapshot --pid $! --for 5s -o slow.tau
//! tau async slow.tau
//! ```

mod auth;
mod db;
mod routes;

use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Parser;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// How long a client waits for an order before it cancels the request.
const REQUEST_TIMEOUT: Duration = Duration::from_millis(25);

/// Serves simulated clients. It also takes `--profile GROUPS`.
#[derive(Parser)]
struct Options {
    /// Seconds to serve for.
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    /// Hash passwords on tokio's blocking threads, which cures the fault.
    #[arg(long)]
    fixed: bool,
}

fn main() -> std::io::Result<()> {
    let options = Options::parse_from(tau::init());
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_time().build()?;
    let pool = Arc::new(db::Pool::connect());
    let until = Instant::now() + Duration::from_secs(options.seconds.into());
    println!("serving");
    tau::scope!("wait for clients");
    let served = runtime.block_on(async {
        let mut clients = JoinSet::new();
        for number in 0..16 {
            clients.spawn(client(number, Arc::clone(&pool), until, options.fixed));
        }
        clients.join_all().await.into_iter().sum::<u64>()
    });
    println!("served {served} orders");
    Ok(())
}

/// Asks for orders, logs in now and then, and returns how many orders it got.
async fn client(number: u64, pool: Arc<db::Pool>, until: Instant, fixed: bool) -> u64 {
    let mut served = 0;
    for request in (number * 7..).take_while(|_| Instant::now() < until) {
        if request % 100 == 0 {
            auth::login(fixed).await;
        }
        served +=
            u64::from(timeout(REQUEST_TIMEOUT, routes::get_order(&pool, request)).await.is_ok());
        sleep(Duration::from_millis(5)).await;
    }
    served
}
