//! Turns the spans of the `tracing` crate into TAU timers.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(tau_layer::layer()).init();
//!
//! let _query = tracing::info_span!("query").entered();
//! ```
//!
//! Run the program with `TAU_GROUPS=all`, or with the targets to time: `TAU_GROUPS=app::db`. The
//! final binary must turn on the feature `enable` of `tau-profiler`; without it the layer does
//! nothing.
//!
//! A span is one call of the timer `TARGET::NAME`, however often and on whichever threads it is
//! entered, and its time is the time for which it was entered. Spans and other timers nest in each
//! other.

mod calls;
mod fields;
mod timers;

use std::fmt;

use tau::__private::adapter;
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use calls::{Call, Calls};
use timers::Timers;

/// A layer that groups spans by their target and leaves events out.
pub fn layer() -> Layer {
    let (timers, calls) = (Timers::new(), Calls::new());
    Layer { timers, calls, group_field: None, event_values: false, span_fields: true }
}

/// Turns spans into timers. [`layer`] makes one.
pub struct Layer {
    timers: Timers,
    calls: Calls,
    group_field: Option<&'static str>,
    event_values: bool,
    span_fields: bool,
}

impl Layer {
    /// Puts a span that is made with this field in the group that the field's value names.
    ///
    /// Each value has a timer of its own, `TARGET::NAME [VALUE]`, so choose a field with few values.
    /// Other spans are grouped by their target.
    #[must_use]
    pub fn group_by_field(self, name: &'static str) -> Self {
        Self { group_field: Some(name).filter(|name| !adapter::is_secret(name)), ..self }
    }

    /// Records each numeric field of an event as the user event `TARGET::FIELD`.
    #[must_use]
    pub fn with_event_values(self) -> Self {
        Self { event_values: true, ..self }
    }

    /// Keeps no fields with the slowest spans, and so never copies or formats them.
    #[must_use]
    pub fn without_span_fields(self) -> Self {
        Self { span_fields: false, ..self }
    }

    fn group_of(&self, span: &Attributes<'_>) -> Option<String> {
        let mut group = TextOf { field: span.fields().field(self.group_field?)?, text: None };
        span.record(&mut group);
        group.text.filter(|text| !text.is_empty())
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    #[inline]
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if adapter::is_recording() {
            let timer = self.timers.of_span(span.metadata(), self.group_of(span).as_deref());
            if adapter::is_selected(timer) {
                self.calls.insert(id, timer, &context);
                if self.span_fields && !span.fields().is_empty() {
                    self.calls
                        .visit(id, &context, |call| call.record(|fields| span.record(fields)));
                }
            }
        }
    }

    #[inline]
    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if self.span_fields {
            self.calls.visit(id, &context, |call| call.record(|fields| values.record(fields)));
        }
    }

    #[inline]
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.calls.visit(id, &context, |call| call.shared.enter());
    }

    #[inline]
    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        self.calls.visit(id, &context, |call| call.shared.exit());
    }

    #[inline]
    fn on_close(&self, id: Id, context: Context<'_, S>) {
        self.calls.visit(&id, &context, Call::finish);
        self.calls.remove(&id);
    }

    #[inline]
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if self.event_values && adapter::is_recording() {
            event.record(&mut Numbers { timers: &self.timers, event: event.metadata() });
        }
    }
}

impl fmt::Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layer")
            .field("group_field", &self.group_field)
            .field("event_values", &self.event_values)
            .field("span_fields", &self.span_fields)
            .finish_non_exhaustive()
    }
}

/// Finds the value of one field, as text.
struct TextOf {
    field: Field,
    text: Option<String>,
}

impl Visit for TextOf {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if *field == self.field {
            self.text = Some(format!("{value:?}"));
        }
    }
}

/// Records the numbers among an event's fields.
struct Numbers<'a> {
    timers: &'a Timers,
    event: &'static Metadata<'static>,
}

impl Visit for Numbers<'_> {
    fn record_f64(&mut self, field: &Field, value: f64) {
        // The bridge from the `log` crate adds the source line as a field.
        if field.name() != "log.line"
            && let Some(name) = self.timers.of_field(self.event, field.name())
        {
            adapter::value(name, value);
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.record_f64(field, value as f64);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.record_f64(field, value as f64);
    }

    fn record_i128(&mut self, field: &Field, value: i128) {
        self.record_f64(field, value as f64);
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.record_f64(field, value as f64);
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}

/// The length of the layer's tables. Without the runtime they are never used.
const SLOTS: usize = if tau::__private::ENABLED { 4096 } else { 2 };

/// A table's slot for `key`, whose bits may be spread in any way.
#[inline]
fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52) as usize % SLOTS
}
