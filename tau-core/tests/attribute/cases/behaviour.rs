//! A program that checks that the attribute changes nothing, and leaves a profile to be checked.

use std::cell::RefCell;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use async_trait::async_trait;
use renamed::tau_profile;
use std::future::Future;

const PAUSE: Duration = Duration::from_millis(20);

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        match poll_once(future.as_mut()) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::sleep(PAUSE),
        }
    }
}

async fn suspend() {
    let mut first = true;
    std::future::poll_fn(|_| if std::mem::take(&mut first) { Poll::Pending } else { Poll::Ready(()) }).await;
}

thread_local!(static DROPPED: RefCell<String> = const { RefCell::new(String::new()) });

struct Loud(char);

impl Drop for Loud {
    fn drop(&mut self) {
        DROPPED.with_borrow_mut(|order| order.push(self.0));
    }
}

/// Defines the same functions with and without the attribute.
macro_rules! twice {
    ($($item:item)*) => {
        mod plain { use super::*; $($item)* }
        #[tau_profile]
        mod timed { use super::*; $($item)* }
    };
}

twice! {
    pub struct Receiver(pub Loud);

    impl Receiver {
        pub async fn mixed(mut self, a: Loud, _b: Loud, (c, _): (Loud, Loud), _: Loud, f: Loud) {
            let _local = Loud('l');
            suspend().await;
            self.0.0 = f.0.max(a.0).max(c.0).to_ascii_uppercase();
        }
    }

    pub async fn named(a: Loud, b: Loud, c: Loud) -> char {
        suspend().await;
        if b.0 == 'x' {
            drop(a);
        }
        Loud('t').0.max(c.0)
    }

    pub async fn large(bytes: [u8; 1024]) -> usize {
        suspend().await;
        std::hint::black_box(&bytes).len()
    }
}

/// The order of drops when a future is dropped after no poll, one poll and two.
fn drop_orders<F: Future>(make: impl Fn() -> F) -> [String; 3] {
    [0, 1, 2].map(|polls| {
        let mut future = Box::pin(make());
        (0..polls).for_each(|_| drop(poll_once(future.as_mut())));
        drop(future);
        DROPPED.take()
    })
}

fn check_drop_order() {
    macro_rules! orders {
        ($module:ident) => {[
            drop_orders(|| $module::named(Loud('a'), Loud('b'), Loud('c'))),
            drop_orders(|| {
                let receiver = $module::Receiver(Loud('s'));
                receiver.mixed(Loud('a'), Loud('b'), (Loud('c'), Loud('d')), Loud('e'), Loud('f'))
            }),
        ]};
    }
    assert_eq!(orders!(plain)[0][2], "tcba");
    assert_eq!(orders!(timed), orders!(plain));
}

/// Callees come first: the other way round, forty levels are too deep even without the attribute.
macro_rules! chain {
    ($last:ident) => { #[tau_profile] async fn $last() { timed::large([0; 1024]).await; } };
    ($first:ident $next:ident $($rest:ident)*) => {
        chain!($next $($rest)*);
        #[tau_profile] async fn $first() { $next().await }
    };
}

chain!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9
       c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8);

fn check_sizes() {
    const FEW_WORDS: usize = 20 * size_of::<usize>();
    let plain = size_of_val(&plain::large([0; 1024]));
    assert!(size_of_val(&timed::large([0; 1024])) <= plain + FEW_WORDS);
    assert!(size_of_val(&a0()) <= plain + 40 * FEW_WORDS);
    block_on(a0());
}

#[tau_profile]
#[track_caller]
fn callers_line() -> u32 {
    Location::caller().line()
}

#[async_trait]
trait Service {
    async fn serve(&self);
}

struct Outside;
struct Inside;
struct OnMethod;

#[tau_profile]
#[async_trait]
impl Service for Outside {
    async fn serve(&self) { suspend().await }
}

#[async_trait]
#[tau_profile]
impl Service for Inside {
    async fn serve(&self) { suspend().await }
}

#[async_trait]
impl Service for OnMethod {
    #[tau_profile]
    async fn serve(&self) { suspend().await }
}

#[tau_profile]
fn boxes(n: &mut u8) -> Pin<Box<dyn Future<Output = ()>>> {
    *n += 1;
    Box::pin(async { suspend().await })
}

#[tau_profile]
fn returns_block() -> impl Future<Output = ()> {
    async move { suspend().await }
}

#[tau_profile]
fn returns_other() -> impl Future<Output = ()> + Unpin {
    std::future::ready(())
}

#[tau_profile(group = FIELD)]
mod grouped {
    use renamed::tau_profile;

    pub struct Field<T>(pub T);

    impl<T> Field<T> {
        /// The row's line is that of the name.
        #[inline]
        pub fn inherits(
            &self,
        ) {
        }

        #[tau_profile(name = "save", group = IO | "Check-point")]
        pub fn overrides(&self) {}

        #[cfg_attr(all(), tau_profile(phase = true))]
        pub fn adds(&self) {}

        #[tau_profile(skip)]
        pub fn skips(&self) {}
    }
}

/// The types of these results are inferred from their bodies, or have no values.
#[tau_profile]
#[deny(warnings)]
mod results {
    pub fn closure() -> impl Fn(&str) -> &str {
        |text| text.trim()
    }

    pub fn coerced(is_short: bool) -> impl std::fmt::Debug {
        if is_short {
            return &[1][..];
        }
        &[1, 2]
    }

    pub fn never() -> ! {
        std::process::exit(0)
    }
}

fn main() {
    assert_eq!(results::closure()(" a "), "a");
    assert_eq!(format!("{:?}", results::coerced(false)), "[1, 2]");
    check_drop_order();
    check_sizes();
    assert_eq!(callers_line(), line!());

    let services: [&dyn Service; 3] = [&Outside, &Inside, &OnMethod];
    services.iter().for_each(|service| block_on(service.serve()));
    let mut n = 0;
    let future = boxes(&mut n);
    assert_eq!(n, 1);
    block_on(future);
    block_on(returns_block());
    block_on(returns_other());

    grouped::Field(1_u8).inherits();
    let field = grouped::Field(1_f32);
    field.inherits();
    field.overrides();
    field.adds();
    field.skips();
    results::never()
}
