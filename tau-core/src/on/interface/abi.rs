//! The values that pass through the table, in forms that do not depend on the compiler.
//!
//! Pointers to the primary's own structures pass through as well, alone or in `repr(C)` structs. A
//! copy that forwards never follows them: it only hands them back.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use tau_model::runfile::layout::row;
use tau_model::{Collective, EventKind, Message, Pending};

use crate::definition::{Definition, Kind, Paradigm, Role};
use crate::on::probes::context::{Launch, TaskFrame};
use crate::on::probes::devices::Sent;
use crate::on::recording::lane::{LaneCall, Moment};
use crate::on::recording::latency::Progress;
use crate::on::recording::waits::Release;
use crate::on::storage::region::Region;

/// A borrowed slice.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Items<'a, T>(*const T, usize, PhantomData<&'a [T]>);

pub type Text<'a> = Items<'a, u8>;

impl<'a, T> From<&'a [T]> for Items<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Self(items.as_ptr(), items.len(), PhantomData)
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        text.as_bytes().into()
    }
}

impl<'a, T> Items<'a, T> {
    pub fn get(self) -> &'a [T] {
        // SAFETY: it was made from such a slice.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

impl<'a> Text<'a> {
    pub fn text(self) -> &'a str {
        str::from_utf8(self.get()).unwrap_or_default()
    }
}

/// One of the primary's regions.
pub type Handle = Option<&'static Region>;

// The caller's copy provides the room for these, so changing a size needs a new `TABLE_VERSION`.
const _: () = assert!(
    !cfg!(target_pointer_width = "64")
        || size_of::<Launch>() == 16
            && size_of::<TaskFrame>() == 32
            && size_of::<LaneCall>() == 32
            && size_of::<Progress>() == 96
            && size_of::<Moment>() == 16
            && size_of::<Release>() == 16
            && size_of::<Sent>() == 40
);

/// A [`Definition`]. Its enums are numbers, because the other copy may know more or fewer variants.
#[repr(C)]
pub struct RawDefinition<'a> {
    /// The name, the function, the groups and the file.
    texts: [Text<'a>; 4],
    line: u32,
    kind: u8,
    paradigm: u8,
    role: u8,
}

impl<'a> RawDefinition<'a> {
    pub fn new(definition: &Definition<'a>) -> Self {
        let Definition { kind, name, function, groups, file, line, paradigm, role } = *definition;
        let texts = [name, function, groups, file].map(Text::from);
        Self { texts, line, kind: kind as u8, paradigm: paradigm.code(), role: role.code() }
    }

    pub fn get(&self) -> Definition<'a> {
        let [name, function, groups, file] = self.texts.map(Text::text);
        let kind = Kind::ALL.get(usize::from(self.kind)).copied().unwrap_or(Kind::Timer);
        let paradigm = Paradigm::from_code(self.paradigm).unwrap_or_default();
        let role = Role::from_code(self.role).unwrap_or_default();
        Definition { kind, name, function, groups, file, line: self.line, paradigm, role }
    }
}

/// An amount of the quantity with this number.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Addition {
    pub metric: u32,
    pub amount: u64,
}

/// An event of communication: a number for its kind, and then its fields.
#[repr(C)]
pub struct RawEvent([u64; 7]);

/// The kinds of [`RawEvent`]. They are those of the trace file.
mod kind {
    use tau_model::tracefile::layout::kind;

    pub const SEND: u64 = kind::SEND as u64;
    pub const RECV: u64 = kind::RECV as u64;
    pub const SEND_COMPLETE: u64 = kind::SEND_COMPLETE as u64;
    pub const RECV_POSTED: u64 = kind::RECV_POSTED as u64;
    pub const CANCELLED: u64 = kind::CANCELLED as u64;
    pub const COLLECTIVE_BEGIN: u64 = kind::COLLECTIVE_BEGIN as u64;
    pub const COLLECTIVE_END: u64 = kind::COLLECTIVE_END as u64;
    pub const FLOW_OUT: u64 = kind::FLOW_OUT as u64;
    pub const FLOW_IN: u64 = kind::FLOW_IN as u64;
    pub const POLLING: u64 = kind::POLLING as u64;
}

const NONE: u64 = u64::MAX;

#[inline]
fn word(value: Option<u32>) -> u64 {
    value.map_or(NONE, u64::from)
}

#[inline]
fn optional(word: u64) -> Option<u32> {
    word.try_into().ok()
}

impl RawEvent {
    #[inline(always)]
    fn new<const N: usize>(given: [u64; N]) -> Self {
        Self(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)))
    }

    /// Events of other kinds become one that [`event`](Self::event) ignores.
    #[inline(always)]
    pub fn of_event(event: EventKind) -> Self {
        let message = |kind, Message { peer, tag, communicator, bytes, request }| {
            Self::new([kind, request, word(communicator), peer.into(), bytes, tag as u64])
        };
        match event {
            EventKind::Send(sent) => message(kind::SEND, sent),
            EventKind::Recv(received) => message(kind::RECV, received),
            EventKind::SendComplete(request) => Self::new([kind::SEND_COMPLETE, request]),
            EventKind::RecvPosted(request) => Self::new([kind::RECV_POSTED, request]),
            EventKind::Cancelled(request) => Self::new([kind::CANCELLED, request]),
            EventKind::CollectiveBegin(request) => Self::new([kind::COLLECTIVE_BEGIN, request]),
            EventKind::CollectiveEnd(part) => {
                let Collective { communicator, root, sent, received, request, .. } = part;
                Self([
                    kind::COLLECTIVE_END,
                    request,
                    communicator.into(),
                    word(root),
                    sent,
                    received,
                    part.code(),
                ])
            }
            EventKind::FlowOut(id) => Self::new([kind::FLOW_OUT, id]),
            EventKind::FlowIn(id) => Self::new([kind::FLOW_IN, id]),
            EventKind::Polling(has_ended) => Self::new([kind::POLLING, has_ended.into()]),
            _ => Self::new([]),
        }
    }

    #[inline(always)]
    pub fn event(&self) -> Option<EventKind> {
        let [kind, request, communicator, rank, bytes, detail, operation] = self.0;
        let communicator = optional(communicator);
        let message =
            Message { peer: rank as u32, tag: detail as i32, communicator, bytes, request };
        Some(match kind {
            kind::SEND => EventKind::Send(message),
            kind::RECV => EventKind::Recv(message),
            kind::SEND_COMPLETE => EventKind::SendComplete(request),
            kind::RECV_POSTED => EventKind::RecvPosted(request),
            kind::CANCELLED => EventKind::Cancelled(request),
            kind::COLLECTIVE_BEGIN => EventKind::CollectiveBegin(request),
            kind::COLLECTIVE_END => EventKind::CollectiveEnd(Collective {
                communicator: communicator?,
                root: optional(rank),
                sent: bytes,
                received: detail,
                request,
                ..Collective::of_code(operation)?
            }),
            kind::FLOW_OUT => EventKind::FlowOut(request),
            kind::FLOW_IN => EventKind::FlowIn(request),
            kind::POLLING => EventKind::Polling(request != 0),
            _ => return None,
        })
    }
}

/// A pending call: which it is, its peer or communicator, and its tag. It fits in two registers.
#[repr(C)]
pub struct RawPending(u64, u64);

impl RawPending {
    #[inline]
    pub fn new(pending: Option<Pending>) -> Self {
        let [kind, subject, tag] = row::figures_of(pending);
        Self(subject << 2 | kind, tag)
    }

    #[inline]
    pub fn figures(self) -> [u64; 3] {
        [self.0 % 4, (self.0.cast_signed() >> 2).cast_unsigned(), self.1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_and_pending_calls_arrive_as_they_were_sent() {
        let message = Message { peer: 3, tag: -7, communicator: None, bytes: 1 << 40, request: 9 };
        let (operation, root) = (tau_model::Operation::Gatherv, Some(5));
        let part = Collective {
            operation,
            communicator: 2,
            root,
            sent: 8,
            received: 6,
            request: 4,
            is_loose: false,
        };
        for event in [
            EventKind::Send(message),
            EventKind::Recv(Message { communicator: Some(0), ..message }),
            EventKind::SendComplete(1),
            EventKind::RecvPosted(2),
            EventKind::Cancelled(3),
            EventKind::CollectiveBegin(4),
            EventKind::CollectiveEnd(part),
            EventKind::CollectiveEnd(Collective { root: None, is_loose: true, ..part }),
            EventKind::FlowIn(5),
            EventKind::Polling(true),
        ] {
            assert_eq!(RawEvent::of_event(event).event(), Some(event));
        }
        for pending in [
            None,
            Some(Pending::Send { peer: 1, tag: 2 }),
            Some(Pending::Receive { peer: None, tag: Some(0) }),
            Some(Pending::Receive { peer: Some(0), tag: None }),
            Some(Pending::Collective { communicator: 3 }),
        ] {
            assert_eq!(RawPending::new(pending).figures(), row::figures_of(pending));
        }
    }
}
