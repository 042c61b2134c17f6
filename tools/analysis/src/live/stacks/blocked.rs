//! What a stuck thread waits for.

use serde::Serialize;
use tau_model::{LocationProfile, Run, WaitKind};

use crate::waits::{Function, Kind, caller};

/// The lock, signal or thread that a thread is blocked on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Blocked {
    /// What kind of thing it is.
    pub kind: Kind,
    /// The program's function that waits, with the line of its call.
    pub waiting_in: Function,
    /// Its name, if it is a static.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// Its address.
    pub address: u64,
    /// The number of the thread that holds it or is being joined, if that is known and the thread is blocked too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<u32>,
    /// The system's id of the thread that holds it. Only the locks of POSIX threads say that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder_id: Option<u64>,
    /// The system's id of the blocked thread.
    pub thread_id: u64,
    #[serde(skip)]
    pub(super) handle: u64,
}

impl Blocked {
    /// What a thread waits for, such as `CACHE, which thread 2 holds`, if there is more to say than its call does.
    pub fn awaited(&self) -> Option<String> {
        let holder = self.holder.map(|thread| format!("thread {thread}"));
        match self.kind {
            Kind::Lock => {
                let lock =
                    self.object.clone().unwrap_or(format!("the lock at {:#x}", self.address));
                let holder = holder.or(self.holder_id.map(|id| format!("the thread with id {id}")));
                Some(
                    lock + &holder
                        .map(|holder| format!(", which {holder} holds"))
                        .unwrap_or_default(),
                )
            }
            Kind::Dependency => holder.map(|thread| format!("{thread} to end")),
            _ => self.object.clone(),
        }
    }

    pub(super) fn of(run: &Run, profile: &LocationProfile) -> Option<Self> {
        let it = profile.blocked?;
        Some(Self {
            kind: it.kind.into(),
            waiting_in: caller(&profile.sites[it.site], profile, run),
            object: it.object.map(|name| run.value_names[name as usize].clone()),
            address: it.address,
            holder: None,
            holder_id: it.owner.filter(|_| it.kind == WaitKind::Lock),
            thread_id: it.thread_id,
            handle: it.handle,
        })
    }
}
