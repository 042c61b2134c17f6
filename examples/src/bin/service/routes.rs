//! The service's requests.

use tau::tau_profile;

use crate::db::Pool;

#[tau_profile]
pub async fn get_order(pool: &Pool, order: u64) {
    let rows = pool.acquire().await.query(order).await;
    tau::event!("rows in an order", rows);
}
