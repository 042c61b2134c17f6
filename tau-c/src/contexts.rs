//! User events and facts that are kept apart by the call path at which they arise.

use std::fmt::Display;

use tau::__private::adapter::{self, Definition, Kind, with_text};

/// The innermost of the open timers, as `a => b`. It is `None` outside all timers.
pub fn path() -> Option<impl Display> {
    const DEEPEST: usize = 32;
    let mut names = [""; DEEPEST];
    let depth =
        names.iter_mut().zip(adapter::open_timers()).map(|(place, name)| *place = name).count();
    (depth > 0).then_some(tau_model::display_with(move |f| {
        let mut outermost_first = names[..depth].iter().rev();
        f.write_str(outermost_first.next().unwrap_or(&""))?;
        outermost_first.try_for_each(|name| write!(f, " => {name}"))
    }))
}

pub fn record(name: &str, value: f64) {
    adapter::value(adapter::define(&Definition::new(Kind::Value, name)), value);
}

/// Records a value of the event `name : a => b`.
pub fn record_here(name: &str, value: f64) {
    let Some(path) = path() else { return };
    with_text(format_args!("{name} : {path}"), |name| record(name, value));
}

/// Records a value of both that event and `name` itself.
pub fn record_both(name: &str, value: f64) {
    record(name, value);
    record_here(name, value);
}
