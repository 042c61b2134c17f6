//! Finds where in a native stack a timer was started, so that only the frames from there are shown.

use tau_model::Region;

use crate::frames::Known;
use crate::function::{Signature, is_in_file, is_in_function};

/// Functions that call a thread's own first function.
const THREAD_STARTERS: [&str; 4] =
    ["__rust_begin_short_backtrace", "__libc_start_main", "__libc_start_call_main", "start_thread"];

/// The frame of the function of the innermost of `timers` that has one. The stack comes outermost
/// first, and the timers innermost first. Without debug information an inlined function has no
/// frame, which is why the timers of its callers are tried next.
pub fn timer_frame<'a>(
    stack: &[&Known],
    mut timers: impl Iterator<Item = (&'a Region, &'a Signature)>,
) -> Option<usize> {
    timers.find_map(|(timer, its)| by_name(stack, timer, its).or_else(|| by_line(stack, timer)))
}

/// The frame of the thread's own first function, if the stack reaches up to it.
pub fn thread_start(stack: &[&Known]) -> Option<usize> {
    let starter = stack.iter().rposition(|it| THREAD_STARTERS.contains(&&*it.signature.name))?;
    let is_startup_code = |known: &&&Known| {
        let starts_with = |prefix: &&str| known.frame.function.starts_with(prefix);
        known.is_inlined_system() || ["[libc", "core::ops::function"].iter().any(starts_with)
    };
    let skipped = stack[starter + 1..].iter().take_while(is_startup_code).count();
    Some((starter + 1 + skipped).min(stack.len() - 1))
}

/// The innermost call of the timer's function; for an async one, of its body.
fn by_name(stack: &[&Known], timer: &Region, its: &Signature) -> Option<usize> {
    let is_it = |known: &&Known| is_in_function(&known.frame, &known.signature, timer, its);
    let called = stack.iter().rposition(|known| known.signature.closures == 0 && is_it(known));
    called.or_else(|| stack.iter().position(is_it))
}

/// For a timer around a block: the frame whose line is closest after the timer's in the same file,
/// which is in the function that holds the block.
pub fn by_line(stack: &[&Known], timer: &Region) -> Option<usize> {
    // A name with a path is a function's, which `by_name` would have found if it were on the stack.
    if timer.function.contains("::") {
        return None;
    }
    let frames = || stack.iter().map(|known| &known.frame);
    let past = frames().filter(|frame| frame.line >= timer.line && is_in_file(frame, timer));
    let nearest = past.min_by_key(|frame| frame.line)?;
    frames().rposition(|frame| frame.function == nearest.function && is_in_file(frame, timer))
}

#[cfg(test)]
mod tests {
    use tau_model::samples::Frame;

    use super::*;

    /// Frames and timers are written `function@line`, all in one file, or without a line in none.
    fn first(stack: &str, timers: &str) -> Option<usize> {
        let split = |text: &str| match text.split_once('@') {
            Some((name, line)) => (name.to_owned(), "src/a.rs".to_owned(), line.parse().unwrap()),
            None => (text.to_owned(), String::new(), 0),
        };
        let frames = stack.split("; ").map(split).map(|(function, file, line)| Frame {
            function,
            file,
            line,
            ..Frame::default()
        });
        let timers = timers.split("; ").map(split).map(|(name, file, line)| Region {
            file,
            line,
            ..Region::named(name)
        });
        let (frames, timers): (Vec<_>, Vec<_>) =
            (frames.map(Known::new).collect(), timers.collect());
        let signatures: Vec<_> =
            timers.iter().map(|timer| Signature::of(&timer.function)).collect();
        let stack: Vec<_> = frames.iter().collect();
        timer_frame(&stack, timers.iter().zip(&signatures).rev()).or_else(|| thread_start(&stack))
    }

    #[test]
    fn frames_begin_at_the_innermost_timers_function() {
        assert_eq!(
            first("a::main; a::Field<T,_>::fill; b::fill; memset", "a::main; a::Field::fill"),
            Some(1)
        );
        assert_eq!(first("a::f; a::f; a::f::{{closure}}; a::g", "a::f"), Some(1));
        assert_eq!(
            first("poll; a::get::{{closure}}; a::get::{{closure}}::{{closure}}", "a::get"),
            Some(1)
        );
        assert_eq!(first("main; <a::X as a::Go<fn() -> u8>>::go; ns::g(int)", "a::X::go"), Some(1));
        assert_eq!(first("main; A::g(int) const; A::h() const", "int A::g(int) const"), Some(1));
        assert_eq!(first("main; g(int); g(int)::{lambda()#1}::operator()() const", "g"), Some(1));
        assert_eq!(first("main; <T as a::Go>::go; h", "<a::X as a::Go>::go"), Some(1));
        assert_eq!(first("main; ns::g(int); h", "void ns::g(int)"), Some(1));
    }

    #[test]
    fn a_block_is_found_by_its_line_and_an_inlined_timer_by_its_caller() {
        assert_eq!(first("main@90; run@24; helper@5; later@40", "a block@20"), Some(1));
        assert_eq!(first("start; a::main; a::g", "a::main; a::inlined"), Some(1));
        assert_eq!(first("_start; __libc_start_main; [libc.so.6]; main; f", "unseen"), Some(3));
        assert_eq!(first("a::later@40", "a::out_of_reach@20"), None);
        assert_eq!(first("f; f; f", "unseen"), None);
    }
}
