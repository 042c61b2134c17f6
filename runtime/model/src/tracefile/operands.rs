//! Decodes the operands of long records.

use super::layout::kind;
use super::stream::Source;
use crate::runfile::Ids;
use crate::*;

/// The LEB128 numbers of a long record.
pub struct Operands<'a>(pub &'a [u8]);

impl Operands<'_> {
    #[inline]
    pub fn next(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    /// The event of a record that does not leave a frame.
    #[inline]
    pub fn event(&mut self, kind: u8, source: &Source) -> Option<EventKind> {
        let ids = &source.ids;
        let span = |ticks| source.scale.span(ticks) as u64;
        let flow = |id| if id < FIRST_LOCK_FLOW { id ^ (ids.process as u64) << 40 } else { id };
        Some(match kind {
            kind::ENTER => EventKind::Enter(ids.region(self.next()?)?),
            kind::RESUME => EventKind::Resume {
                region: ids.region(self.next()?)?,
                inclusive: span(self.next()?),
                exclusive: span(self.next()?),
            },
            kind::POLL_PENDING => EventKind::Poll(PollOutcome::Pending),
            kind::POLL_READY => EventKind::Poll(PollOutcome::Ready(span(self.next()?))),
            kind::POLL_CANCELLED => EventKind::Poll(PollOutcome::Cancelled(span(self.next()?))),
            kind::VALUE => EventKind::Value {
                name: ids.value(self.next()?)?,
                value: f64::from_bits(self.next()?.swap_bytes()),
            },
            kind::METRIC => EventKind::Metric {
                metric: *ids.metrics.get(self.next()? as usize)? as u32,
                value: self.next()?,
            },
            kind::SEND => EventKind::Send(self.message(ids)?),
            kind::RECV => EventKind::Recv(self.message(ids)?),
            kind::SEND_COMPLETE => EventKind::SendComplete(self.next()?),
            kind::RECV_POSTED => EventKind::RecvPosted(self.next()?),
            kind::CANCELLED => EventKind::Cancelled(self.next()?),
            kind::COLLECTIVE_BEGIN => EventKind::CollectiveBegin(self.next()?),
            kind::COLLECTIVE_END => {
                let of_code = Collective::of_code(self.next()?)?;
                EventKind::CollectiveEnd(Collective {
                    communicator: ids.communicator(self.next()?)?,
                    root: self.next()?.checked_sub(1).map(|root| root as u32),
                    sent: self.next()?,
                    received: self.next()?,
                    request: self.next()?,
                    ..of_code
                })
            }
            kind::POLLING => EventKind::Polling(self.next()? != 0),
            kind::FLOW_OUT => EventKind::FlowOut(flow(self.next()?)),
            kind::FLOW_IN => EventKind::FlowIn(flow(self.next()?)),
            kind::WAITED => EventKind::Waited(crate::Wait {
                length: span(self.next()?),
                kind: crate::WaitKind::from_code(self.next()?.try_into().ok()?)?,
                object: self.next()?.checked_sub(1).and_then(|name| ids.value(name)),
                released_by: self.next()?.checked_sub(1).map(flow),
            }),
            kind::FLUSH => EventKind::Flush(span(self.next()?)),
            _ => return None,
        })
    }

    fn message(&mut self, ids: &Ids) -> Option<Message> {
        Some(Message {
            peer: self.next()? as u32,
            tag: self.next()? as i32,
            communicator: self.next()?.checked_sub(1).and_then(|local| ids.communicator(local)),
            bytes: self.next()?,
            request: self.next()?,
        })
    }
}
