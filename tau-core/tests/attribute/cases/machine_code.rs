//! Code that must compile to the same instructions as without the attribute, when profiling is off.

use std::future::Future;
use std::pin::Pin;

type Boxed<T> = Pin<Box<dyn Future<Output = T>>>;

#[renamed::tau_profile]
async fn inner(wait: Boxed<u8>, text: String, _kept: String, (a, _): (u8, Vec<u8>)) -> usize {
    usize::from(wait.await + a) + text.len()
}

#[renamed::tau_profile]
pub fn outer(wait: Boxed<u8>, text: String, kept: String, pair: (u8, Vec<u8>)) -> Boxed<usize> {
    Box::pin(async move { inner(wait, text, kept, pair).await })
}
