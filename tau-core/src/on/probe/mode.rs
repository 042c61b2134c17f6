//! Picks the copy of the hot path that fits the settings, so that it need not test them.

use tau_system::cycles;

use super::fast::{self, Token};
use super::site::Describe;
use super::slow::Subject;
use crate::on::base::cell::{Function, Ref};
use crate::on::base::clock::{self, Clock, Source};
use crate::on::process::region::Region;
use crate::on::process::settings::Settings;
use crate::on::record::node::Span;
use crate::on::record::thread::{self, Here};

/// What a copy of the hot path does besides timing.
pub trait Features {
    const TRACE: bool;
    const THROTTLE: bool;
    const SAMPLE: bool;
}

struct With<const TRACE: bool, const THROTTLE: bool, const SAMPLE: bool>;

impl<const TRACE: bool, const THROTTLE: bool, const SAMPLE: bool> Features
    for With<TRACE, THROTTLE, SAMPLE>
{
    const TRACE: bool = TRACE;
    const THROTTLE: bool = THROTTLE;
    const SAMPLE: bool = SAMPLE;
}

/// One copy of the hot path. The last three return `None` to ask for the slow path.
pub struct Mode {
    pub enter: Function<Here, Describe, Token>,
    pub start: fn(&'static Region) -> Token,
    pub exit: Function<Here, Token, ()>,
    pub resume: Function<Here, &'static Region, Option<Token>>,
    pub suspend: Function<Here, Token, Option<Span>>,
    /// Like `suspend`, for a frame that is no poll.
    pub pause: Function<Here, Token, Option<Span>>,
}

static MODE: Ref<Mode> = Ref::new(compiled::<clock::System, With<false, false, false>>());

#[inline(always)]
pub fn mode() -> &'static Mode {
    MODE.get()
}

/// Switches to the mode for these settings and the present clock. Sites must then be armed anew.
pub fn choose(settings: &Settings) {
    let mode = match clock::source() {
        Source::Fenced if cycles::ordered_is_cheaper() => for_clock::<clock::Ordered>(settings),
        Source::Fenced => for_clock::<clock::Fenced>(settings),
        Source::Fast => for_clock::<clock::Fast>(settings),
        Source::System => for_clock::<clock::System>(settings),
    };
    install(mode);
}

pub fn install(mode: &'static Mode) {
    MODE.set(mode);
}

fn for_clock<C: Clock>(settings: &Settings) -> &'static Mode {
    match settings.sampling {
        Some(_) => for_rest::<C, { cfg!(target_os = "linux") }>(settings),
        None => for_rest::<C, false>(settings),
    }
}

fn for_rest<C: Clock, const SAMPLE: bool>(settings: &Settings) -> &'static Mode {
    // A timer that a selection file excludes is treated as a throttled one whose count is not kept.
    let throttle = settings.throttle.is_some() || settings.select_file.is_some();
    match (settings.trace.is_some(), throttle) {
        (false, false) => compiled::<C, With<false, false, SAMPLE>>(),
        (false, true) => compiled::<C, With<false, true, SAMPLE>>(),
        (true, false) => compiled::<C, With<true, false, SAMPLE>>(),
        (true, true) => compiled::<C, With<true, true, SAMPLE>>(),
    }
}

const fn compiled<C: Clock, F: Features>() -> &'static Mode {
    const {
        &Mode {
            enter: entry::<C, F, Describe>(),
            start: |region| thread::call(entry::<C, F, _>(), region),
            exit: fast::exit::<C, F>,
            resume: if F::TRACE { |_, _| None } else { fast::resume::<C, F, &'static Region> },
            suspend: if F::TRACE { |_, _| None } else { fast::suspend::<C, F, true> },
            pause: if F::TRACE { |_, _| None } else { fast::suspend::<C, F, false> },
        }
    }
}

const fn entry<C: Clock, F: Features, S: Subject>() -> Function<Here, S, Token> {
    if F::THROTTLE { fast::count_or_enter::<C, F, S> } else { fast::enter::<C, F, S> }
}
