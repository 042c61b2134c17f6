//! The call that each open span stands for.
//!
//! A span's extensions would be the usual place, but their lock and map cost more than the timer
//! does. So a call lives in a slot that the span's id picks, and in the extensions only if another
//! span has that slot.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use tau::__private::ENABLED;
use tau::__private::adapter::SharedCall;
use tau::Timer;
use tracing_core::Subscriber;
use tracing_core::span::Id;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::{SLOTS, slot_of};

pub struct Calls(Box<[Slot]>);

/// It fills a cache line, so that threads that use neighbouring slots do not slow each other.
#[derive(Default)]
#[repr(align(64))]
struct Slot {
    /// The id of the span that has it, or 0.
    owner: AtomicU64,
    /// How many spans have ever found it taken. While none has, there is no need to look further.
    displaced: AtomicUsize,
    call: SharedCall,
}

/// A call in a span's extensions.
struct Displaced(SharedCall);

impl Calls {
    pub fn new() -> Self {
        Self((0..SLOTS).map(|_| Slot::default()).collect())
    }

    #[inline]
    fn slot(&self, id: &Id) -> &Slot {
        &self.0[slot_of(id.into_u64())]
    }

    #[inline]
    pub fn insert<S>(&self, id: &Id, timer: Timer, context: &Context<'_, S>)
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        let slot = self.slot(id);
        if slot.owner.compare_exchange(0, id.into_u64(), Acquire, Relaxed).is_ok() {
            slot.call.reset(timer);
        } else if let Some(span) = context.span(id) {
            let call = SharedCall::default();
            call.reset(timer);
            slot.displaced.fetch_add(1, Relaxed);
            span.extensions_mut().replace(Displaced(call));
        }
    }

    /// Visits the span's call, if it has one.
    #[inline]
    pub fn visit<S>(&self, id: &Id, context: &Context<'_, S>, visit: impl FnOnce(&SharedCall))
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        if !ENABLED {
            return;
        }
        let slot = self.slot(id);
        if slot.owner.load(Relaxed) == id.into_u64() {
            visit(&slot.call);
        } else if slot.displaced.load(Relaxed) > 0
            && let Some(span) = context.span(id)
            && let Some(Displaced(call)) = span.extensions().get()
        {
            visit(call);
        }
    }

    #[inline]
    pub fn remove(&self, id: &Id) {
        if ENABLED && self.slot(id).owner.load(Relaxed) == id.into_u64() {
            self.slot(id).owner.store(0, Release);
        }
    }
}
