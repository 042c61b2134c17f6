//! Where one thread is.

use std::fmt;

use serde::Serialize;
use tau_model::{CommunicatorId, LocationId, LocationProfile, Run};

use super::blocked::Blocked;
use crate::waits::Function;

/// A thread or a logical track, at its process's last record.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Thread {
    /// The rank.
    pub node: u32,
    /// The process within the rank.
    pub context: u32,
    /// The thread within the process.
    pub thread: u32,
    /// Its name, or empty.
    pub name: String,
    /// Whether it is a logical track.
    pub is_track: bool,
    /// Its open timers, outermost first, without the root.
    pub frames: Vec<Frame>,
    /// The communication that it is blocked in.
    pub pending: Option<Pending>,
    /// The lock, signal or thread that it is blocked on.
    pub blocked: Option<Blocked>,
    /// If it is in a wait or in a call for I/O, the native stack of that call, outermost first.
    pub native_frames: Vec<NativeFrame>,
}

/// A function on a native stack, with the line of the call that it has made.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct NativeFrame {
    /// The function.
    #[serde(flatten)]
    pub function: Function,
    /// Whether it is of the system or of a standard library.
    pub is_system: bool,
}

/// An open timer.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Frame {
    /// Its name.
    pub name: String,
    /// Its source file, or empty.
    pub file: String,
    /// The line there, or 0.
    pub line: u32,
    /// For how long its call has been open, in nanoseconds.
    pub open_for: f64,
}

/// A communication that has begun and not returned.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Pending {
    /// A send.
    Send {
        /// The destination's rank.
        peer: u32,
        /// The tag.
        tag: i32,
    },
    /// A receive.
    Receive {
        /// The source's rank; `None` for any.
        peer: Option<u32>,
        /// The tag; `None` for any.
        tag: Option<i32>,
    },
    /// A collective.
    Collective {
        /// Its communicator's index in the run.
        #[serde(skip)]
        id: CommunicatorId,
        /// That communicator's name.
        communicator: String,
        /// Its number among the collectives there, from 1.
        number: u64,
    },
}

impl Thread {
    /// `None` for a thread that has ended, and for a track with nothing on it.
    pub fn of(run: &Run, profile: &LocationProfile) -> Option<Self> {
        let location = &run.locations[profile.location];
        let below_root = profile.stack.get(1..).filter(|f| !(location.is_track && f.is_empty()))?;
        let frames = below_root.iter().map(|frame| {
            let region = run.region(frame.region);
            let (name, file) = (region.name.clone(), region.file.clone());
            Frame { name, file, line: region.line, open_for: frame.open_for }
        });
        let pending = profile.pending.map(|pending| Pending::of(pending, run, profile));
        let LocationId { node, context, thread } = location.id;
        let (name, is_track) = (location.name.clone(), location.is_track);
        let open = profile.sites.iter().rfind(|site| site.is_open);
        let native = open.into_iter().flat_map(|site| site.frames.iter());
        let native_frames = Vec::from_iter(native.map(|frame| NativeFrame {
            function: Function {
                name: frame.function.clone(),
                file: frame.file.clone(),
                line: frame.line,
            },
            is_system: frame.is_system() || frame.function == "_start",
        }));
        let (frames, blocked) = (frames.collect(), Blocked::of(run, profile));
        Some(Self {
            node,
            context,
            thread,
            name,
            is_track,
            frames,
            pending,
            blocked,
            native_frames,
        })
    }

    /// Its node, context and thread numbers.
    pub fn id(&self) -> LocationId {
        LocationId { node: self.node, context: self.context, thread: self.thread }
    }
}

impl Pending {
    /// Describes a communication of a thread's.
    pub(super) fn of(pending: tau_model::Pending, run: &Run, profile: &LocationProfile) -> Self {
        match pending {
            tau_model::Pending::Send { peer, tag } => Self::Send { peer, tag },
            tau_model::Pending::Receive { peer, tag } => Self::Receive { peer, tag },
            tau_model::Pending::Collective { communicator: id } => Self::Collective {
                id,
                communicator: communicator_name(run, id),
                number: profile.collectives.iter().find(|c| c.0 == id).map_or(0, |c| c.1),
            },
        }
    }
}

fn communicator_name(run: &Run, id: CommunicatorId) -> String {
    let communicator = &run.communicators[id as usize];
    match communicator.name.trim_start_matches("MPI_COMM_") {
        "" => format!("ranks {}", tau_text::ranges(communicator.members.iter().copied()).brief()),
        name => name.to_owned(),
    }
}

impl fmt::Display for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send { peer, tag } => write!(f, "to {peer}, tag {tag}"),
            Self::Receive { peer, tag } => write!(
                f,
                "from {}, {}",
                peer.map_or("any rank".into(), |peer| peer.to_string()),
                tag.map_or("any tag".into(), |tag| format!("tag {tag}")),
            ),
            Self::Collective { communicator, number, .. } => {
                write!(f, "collective no. {} on {communicator}", tau_text::count(*number))
            }
        }
    }
}
