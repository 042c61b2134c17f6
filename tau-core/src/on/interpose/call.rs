//! Times a call of a system library's function, under the native stack that made it.

use crate::definition::{Kind, Paradigm, Role};
use crate::on::probes::site::Site;
use crate::on::probes::{mode, named, selection};
use crate::on::recording::local;
use crate::on::recording::node::Node;
use crate::on::recording::recorder::Recorder;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::region::{SiteInfo, Token};
use crate::on::storage::state;

/// The timer of an interposed function. Keep it in a `static`.
pub struct Timer(Site);

/// A call that is being timed. It ends when it is dropped, as it is if the thread is cancelled.
pub struct Call {
    pub token: Token,
    /// The node's inclusive time before this call.
    time_before: u64,
    pub recorder: &'static Recorder,
    /// Each native stack has a node of its own.
    pub node: &'static Node,
    /// The place of that stack.
    pub stack: u32,
}

/// This thread's recorder, unless the call is the runtime's own or nothing is being recorded.
#[inline(always)]
pub fn recorder() -> Option<&'static Recorder> {
    thread::recorder().filter(|_| local::top().is_real()).or_else(first_recorder)
}

#[cold]
fn first_recorder() -> Option<&'static Recorder> {
    local::notice_fork();
    (!local::is_inside() && state::is_recording()).then(RecorderGuard::enter)??;
    thread::recorder()
}

impl Timer {
    pub const fn new(
        name: &'static str,
        group: &'static str,
        paradigm: Paradigm,
        role: Role,
    ) -> Self {
        let info = SiteInfo {
            paradigm,
            role,
            interposed: true,
            ..SiteInfo::new(Kind::Timer, group, name)
        };
        Self(Site::new(info, |_, _| 0))
    }

    #[inline(always)]
    pub fn begin(&'static self) -> Option<Call> {
        let (recorder, Site { enter, info, .. }) = (recorder()?, &self.0);
        if !enter.is_decided() {
            local::with_process(|process| selection::register(&self.0, process));
        }
        let stack = info.selected.get().then(|| recorder.native_stack())?;
        let token = Some(named::begin(stack.timer(info)?)).filter(|&token| token != 0)?;
        let node = local::top();
        Some(Call {
            token,
            time_before: node.inclusive.get(),
            recorder,
            node,
            stack: stack.place(),
        })
    }
}

impl Call {
    /// Ends a call that will not be dropped, and returns its length in ticks.
    #[inline(always)]
    pub fn stop(&self) -> u64 {
        mode::end(self.token);
        self.node.inclusive.get().wrapping_sub(self.time_before)
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        mode::end(self.token);
    }
}
