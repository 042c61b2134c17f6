//! Rows for the values of a parameter. Each is a timer inside the one that it belongs to, and ends with it.

use std::cell::Cell;

use tau::__private::adapter::{self, Definition, Kind, with_text};

use crate::switches;

const OPENING: &str = " [ <";
const CLOSING: &str = "> ]";

thread_local! {
    /// Whether the latest call to begin was not recorded, and no call has ended since.
    static IS_IN_UNTIMED_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Notes whether the call that is beginning is recorded. If it is not, neither are its parameters.
pub fn note_call(is_recorded: bool) {
    IS_IN_UNTIMED_CALL.set(!is_recorded);
}

fn timer(name: &str) -> tau::Timer {
    adapter::define(&Definition { groups: "DEFAULT | PARAM", ..Definition::new(Kind::Timer, name) })
}

/// The name of the innermost open timer, if that is a parameter's.
fn innermost() -> Option<&'static str> {
    adapter::open_timers().next().filter(|name| name.ends_with(CLOSING) && name.contains(OPENING))
}

/// Times the rest of the innermost call as `f [ <name> = <value> ]`.
pub fn begin(name: &str, value: i64) {
    if switches::is_paused() || IS_IN_UNTIMED_CALL.get() {
        return;
    }
    switches::mark_special();
    // Another value of the same parameter takes the place of the earlier one.
    with_text(format_args!("{OPENING}{name}> = <"), |same| end_while(|open| open.contains(same)));
    if let Some(outer) = adapter::open_timers().next() {
        with_text(format_args!("{outer}{OPENING}{name}> = <{value}{CLOSING}"), |it| {
            timer(it).start()
        });
    }
}

/// Ends the parameters of the innermost call.
pub fn end_all() {
    IS_IN_UNTIMED_CALL.set(false);
    end_while(|_| true);
}

fn end_while(is_over: impl Fn(&str) -> bool) {
    /// This many are far more than a call has, and bound the loop if a stop has no effect.
    const MOST: usize = 64;
    std::iter::from_fn(innermost)
        .take(MOST)
        .take_while(|it| is_over(it))
        .for_each(|it| timer(it).stop());
}
