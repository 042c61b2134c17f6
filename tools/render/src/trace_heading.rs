//! The first line of `tau waits` and `tau critical-path`.

use std::io::{self, Write};

use tau_analysis::waits::Overview;
use tau_text::{count, plural, time};

pub const NO_LINKS: &str = "Nothing in this trace ties one thread to another. Record MPI calls \
    (tau run --trace), send! and recv!, or tasks.";

pub(crate) fn write_text(trace: &Overview, out: &mut dyn Write) -> io::Result<()> {
    let mut size = Vec::from_iter((trace.rank_count > 1).then(|| plural(trace.rank_count, "rank")));
    size.extend(
        (trace.thread_count != trace.rank_count || trace.rank_count == 1)
            .then(|| plural(trace.thread_count, "thread")),
    );
    write!(out, "{}, {}", size.join(", "), time(trace.wall as f64))?;
    let unmatched = trace.unmatched_sends + trace.unmatched_receives;
    for (whole, noun, broken, fault) in [
        (trace.messages, "message", unmatched, "unmatched"),
        (trace.collectives, "collective", trace.incomplete_collectives, "incomplete"),
        (trace.dependencies, "hand-off", trace.unmatched_dependencies, "unmatched"),
    ] {
        if whole + broken > 0 {
            write!(out, "; {} matched, {} {fault}", plural(whole, noun), count(broken))?;
        }
    }
    match trace.clock_error {
        _ if trace.rank_count <= 1 => writeln!(out),
        Some(error) => writeln!(out, "; clocks agree within {}", time(error as f64)),
        None => writeln!(out, "; how well the clocks agree is unknown"),
    }
}
