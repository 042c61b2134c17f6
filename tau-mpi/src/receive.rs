//! A receive that has been posted.

use tau::__private::adapter::{Message, Pending};
use tau_model::CommunicatorId;

use crate::arguments::Statuses;
use crate::communicators::Communicator;
use crate::{library, trace};

/// A receive whose message is yet to come.
#[derive(Clone)]
pub struct Receive {
    pub communicator: Communicator,
    pub id: CommunicatorId,
    pub pending: Pending,
}

impl Receive {
    #[inline]
    pub fn complete(&self, status: Statuses, request: u64) -> Option<()> {
        let (peer, tag) = (self.communicator.world_rank(status.source())?, status.tag());
        let bytes = library::bytes_in(status);
        trace::received(Message { peer, tag, communicator: Some(self.id), bytes, request });
        Some(())
    }
}
