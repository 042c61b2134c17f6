//! Picks the copy of the hot path that fits the settings, so that it need not test them.

use tau_system::cycles;

use super::fast::{self, Features};
use super::site::{Describe, Enter};
use super::slow::Callee;
use crate::on::recording::local::{self, Local};
use crate::on::recording::node::Span;
use crate::on::storage::region::{Region, Token};
use crate::on::system::cell::{Function, Ref};
use crate::on::system::clock::{self, Clock, Source};
use crate::on::system::hint::cold_path;
use crate::on::system::settings::Settings;

struct With<const TRACE: bool, const COUNT: bool, const SAMPLE: bool>;

impl<const TRACE: bool, const COUNT: bool, const SAMPLE: bool> Features
    for With<TRACE, COUNT, SAMPLE>
{
    const TRACE: bool = TRACE;
    const COUNT: bool = COUNT;
    const SAMPLE: bool = SAMPLE;
}

/// One copy of the hot path. The last three return `None` to ask for the slow path.
pub struct Mode {
    /// Begins a call at a call site.
    pub enter: Enter,
    /// Begins a call of a timer that was defined at run time.
    pub start: fn(&'static Region) -> Token,
    pub exit: Function<Local, Token, ()>,
    pub resume: Function<Local, &'static Region, Option<Token>>,
    pub suspend: Function<Local, Token, Option<Span>>,
    /// Like `suspend`, for a frame that is not a poll.
    pub pause: Function<Local, Token, Option<Span>>,
}

static MODE: Ref<Mode> = Ref::new(compiled::<clock::System, With<false, false, false>>());

#[inline(always)]
pub fn mode() -> &'static Mode {
    MODE.get()
}

/// Ends a call. This and the test of the site are all that is inlined into the program.
#[inline(always)]
pub fn end(token: Token) {
    if token != 0 {
        // As at the entry, a site that is off then falls straight through.
        cold_path();
        local::call(mode().exit, token);
    }
}

/// Switches to the mode for these settings and the present clock. The sites must then be updated.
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
    match settings.trace {
        Some(_) => for_rest::<C, true>(settings),
        None => for_rest::<C, false>(settings),
    }
}

fn for_rest<C: Clock, const TRACE: bool>(settings: &Settings) -> &'static Mode {
    match (settings.has_cursors(), &settings.sampling) {
        (false, _) => compiled::<C, With<TRACE, false, false>>(),
        (true, None) => compiled::<C, With<TRACE, true, false>>(),
        (true, Some(_)) => compiled::<C, With<TRACE, true, { cfg!(target_os = "linux") }>>(),
    }
}

const fn compiled<C: Clock, F: Features>() -> &'static Mode {
    const {
        &Mode {
            enter: entry::<C, F, Describe>(),
            start: |region| local::call(entry::<C, F, _>(), region),
            exit: if F::COUNT { fast::leave_or_exit::<C, F> } else { fast::exit::<C, F> },
            resume: if F::TRACE { |_, _| None } else { fast::resume::<C, F, &'static Region> },
            suspend: if F::TRACE { |_, _| None } else { fast::suspend::<C, F, true> },
            pause: if F::TRACE { |_, _| None } else { fast::suspend::<C, F, false> },
        }
    }
}

const fn entry<C: Clock, F: Features, S: Callee>() -> Function<Local, S, Token> {
    if F::COUNT { fast::count_or_enter::<C, F, S> } else { fast::enter::<C, F, S> }
}
