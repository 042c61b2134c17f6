//! The values that pass between copies, in forms that do not depend on the compiler.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use tau_model::runfile::layout::row;
use tau_model::{Collective, EventKind, Message, Operation, Pending};

use crate::on::process::region::Region;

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

/// One of the leader's regions. A follower only hands it back.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle(pub Option<&'static Region>);

/// An event: which it is, and then its fields.
#[repr(C)]
pub struct Words([u64; 7]);

const NONE: u64 = u64::MAX;

fn word(value: Option<u32>) -> u64 {
    value.map_or(NONE, u64::from)
}

fn optional(word: u64) -> Option<u32> {
    word.try_into().ok()
}

impl Words {
    fn new<const N: usize>(given: [u64; N]) -> Self {
        Self(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)))
    }

    /// Only the events of communication are passed on.
    #[inline(always)]
    pub fn of_event(event: EventKind) -> Self {
        let message = |kind, Message { peer, tag, communicator, bytes, request }| {
            Self::new([kind, request, word(communicator), peer.into(), bytes, tag as u64])
        };
        match event {
            EventKind::Send(sent) => message(1, sent),
            EventKind::Recv(received) => message(2, received),
            EventKind::SendComplete(request) => Self::new([3, request]),
            EventKind::RecvPosted(request) => Self::new([4, request]),
            EventKind::Cancelled(request) => Self::new([5, request]),
            EventKind::CollectiveBegin(request) => Self::new([6, request]),
            EventKind::CollectiveEnd(part) => {
                let Collective { operation, communicator, root, sent, received, request } = part;
                Self([
                    7,
                    request,
                    communicator.into(),
                    word(root),
                    sent,
                    received,
                    operation as u64,
                ])
            }
            _ => Self::new([]),
        }
    }

    #[inline]
    pub fn event(&self) -> Option<EventKind> {
        let [kind, request, communicator, rank, bytes, detail, operation] = self.0;
        let communicator = optional(communicator);
        let message =
            Message { peer: rank as u32, tag: detail as i32, communicator, bytes, request };
        Some(match kind {
            1 => EventKind::Send(message),
            2 => EventKind::Recv(message),
            3 => EventKind::SendComplete(request),
            4 => EventKind::RecvPosted(request),
            5 => EventKind::Cancelled(request),
            6 => EventKind::CollectiveBegin(request),
            7 => EventKind::CollectiveEnd(Collective {
                operation: Operation::from_number(operation as u8)?,
                communicator: communicator?,
                root: optional(rank),
                sent: bytes,
                received: detail,
                request,
            }),
            _ => return None,
        })
    }
}

/// A pending call: which it is, its peer or communicator, and its tag. It fits in two registers.
#[repr(C)]
pub struct Wait(u64, u64);

impl Wait {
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
        let (operation, root) = (Operation::Gatherv, Some(5));
        let part =
            Collective { operation, communicator: 2, root, sent: 8, received: 6, request: 4 };
        for event in [
            EventKind::Send(message),
            EventKind::Recv(Message { communicator: Some(0), ..message }),
            EventKind::SendComplete(1),
            EventKind::RecvPosted(2),
            EventKind::Cancelled(3),
            EventKind::CollectiveBegin(4),
            EventKind::CollectiveEnd(part),
            EventKind::CollectiveEnd(Collective { root: None, ..part }),
        ] {
            assert_eq!(Words::of_event(event).event(), Some(event));
        }
        for pending in [
            None,
            Some(Pending::Send { peer: 1, tag: 2 }),
            Some(Pending::Receive { peer: None, tag: Some(0) }),
            Some(Pending::Receive { peer: Some(0), tag: None }),
            Some(Pending::Collective { communicator: 3 }),
        ] {
            assert_eq!(Wait::new(pending).figures(), row::figures_of(pending));
        }
    }
}
