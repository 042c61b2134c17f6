//! The call that each open span stands for.
//!
//! A span's extensions would be the usual place, but their lock and map cost more than the timer
//! does. So a call lives in a slot that the span's id picks, and in the extensions only if another
//! span has that slot.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, TryLockError};

use tau::__private::ENABLED;
use tau::__private::adapter::SharedCall;
use tau::Timer;
use tracing_core::Subscriber;
use tracing_core::span::Id;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::fields::Fields;
use crate::{SLOTS, slot_of};

pub struct Calls(Box<[Slot]>);

/// It fills whole cache lines, so that threads that use neighbouring slots do not slow each other.
#[derive(Default)]
#[repr(C, align(64))]
struct Slot {
    /// The id of the span that has it, or 0.
    owner: AtomicU64,
    /// How many spans have ever found it taken. While none has, there is no need to look further.
    displaced: AtomicUsize,
    call: Call,
}

#[derive(Default)]
#[repr(C)]
pub struct Call {
    /// Whether `fields` are this call's. A span without any never takes their lock.
    has_fields: AtomicBool,
    pub shared: SharedCall,
    fields: Mutex<Fields>,
}

impl Call {
    /// Lets `record` add fields. It never waits: of two threads that record at once, one is left out.
    #[inline]
    pub fn record(&self, record: impl FnOnce(&mut Fields)) {
        let mut fields = match self.fields.try_lock() {
            Ok(fields) => fields,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return,
        };
        if !self.has_fields.load(Relaxed) {
            self.has_fields.store(true, Relaxed);
            fields.clear();
        }
        record(&mut fields);
    }

    #[inline]
    pub fn finish(&self) {
        self.shared.finish(|| {
            let mut list = Vec::new();
            self.record(|fields| list = fields.list());
            list
        });
    }
}

/// A call in a span's extensions.
struct Displaced(Call);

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
            slot.call.has_fields.store(false, Relaxed);
            slot.call.shared.reset(timer);
        } else if let Some(span) = context.span(id) {
            let call = Call::default();
            call.shared.reset(timer);
            slot.displaced.fetch_add(1, Relaxed);
            span.extensions_mut().replace(Displaced(call));
        }
    }

    /// Visits the span's call, if it has one.
    #[inline]
    pub fn visit<S>(&self, id: &Id, context: &Context<'_, S>, visit: impl FnOnce(&Call))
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
