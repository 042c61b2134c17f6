//! An idle child that shows whether a signal was sent to the whole job, by dying of it.

use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

static EARLY: Mutex<Option<Witness>> = Mutex::new(None);

/// It reads from a pipe of ours, and so ends when we do. Without one, every signal seems to be for us alone.
pub struct Witness(Option<Child>);

impl Witness {
    /// Starts the next one now, so that a sampler of this process's later children leaves it out.
    #[cfg(target_os = "linux")]
    pub fn start_early() {
        let _ = EARLY.lock().map(|mut early| *early = Some(Self::spawn()));
    }

    pub fn start() -> Self {
        EARLY.lock().ok().and_then(|mut early| early.take()).unwrap_or_else(Self::spawn)
    }

    fn spawn() -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "ulimit -c 0; read line"]).env_clear();
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
    }

    /// Whether it has had a signal since the last call.
    pub fn was_signalled(&mut self) -> bool {
        std::mem::replace(self, Self::start()).end()
    }

    /// Ends its input, and returns whether a signal had come first.
    fn end(&mut self) -> bool {
        let status = self.0.take().and_then(|mut child| child.wait().ok());
        status.is_some_and(|status| status.code().is_none_or(|code| code > 128))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.end();
    }
}
