//! Finds where in a native stack a timer was started, so that only the frames from there are shown.

use std::path::Path;

use tau_model::samples::{Frame, FrameKind};
use tau_model::{Region, names};

/// Functions that call a thread's own first function.
const THREAD_STARTERS: [&str; 4] =
    ["__rust_begin_short_backtrace", "__libc_start_main", "__libc_start_call_main", "start_thread"];

/// The index of the first frame to show under `timers`, if the stack reaches up to the function of
/// one of them or to the start of its thread. Both lists come outermost first.
pub fn first_frame<'a>(
    stack: &[&Frame],
    timers: impl DoubleEndedIterator<Item = &'a Region>,
) -> Option<usize> {
    // Without debug information an inlined function has no frame, so the timers of its callers are
    // tried next.
    let of_timer =
        timers.rev().find_map(|timer| by_name(stack, timer).or_else(|| by_line(stack, timer)));
    of_timer.or_else(|| {
        let starts_thread = |frame: &&Frame| {
            THREAD_STARTERS.contains(&owner_and_name(&names::path(&frame.function)).1)
        };
        let starter = stack.iter().rposition(starts_thread)?;
        let is_startup_code = |frame: &&&Frame| {
            frame.is_inlined_system()
                || ["[libc", "core::ops::function"]
                    .iter()
                    .any(|prefix| frame.function.starts_with(prefix))
        };
        Some(
            (starter + 1 + stack[starter + 1..].iter().take_while(is_startup_code).count())
                .min(stack.len() - 1),
        )
    })
}

/// The innermost call of the timer's function; for an async one, of its body.
fn by_name(stack: &[&Frame], timer: &Region) -> Option<usize> {
    let path = names::path(&timer.function);
    let (owner, name) = owner_and_name(&path);
    // The symbol of a trait's method may have a type parameter where the timer has the type.
    let owner = if timer.function.starts_with('<') { "<" } else { owner };
    let is_it = |frame: &&Frame| {
        if frame.kind == FrameKind::Kernel || !frame.function.contains(name) {
            return false;
        }
        let its_path = names::path(&frame.function);
        let (its_owner, its_name) = owner_and_name(&its_path);
        its_name == name
            && (its_owner.is_empty() || frame.function.contains(owner))
            && (frame.file.is_empty() || timer.file.is_empty() || is_in_file(frame, timer))
    };
    let is_closure =
        |frame: &Frame| frame.function.ends_with('}') || frame.function.contains("::{lambda");
    stack
        .iter()
        .rposition(|frame| is_it(frame) && !is_closure(frame))
        .or_else(|| stack.iter().position(is_it))
}

/// For a timer around a block: the frame whose line is closest after the timer's in the same file,
/// which is in the function that holds the block.
fn by_line(stack: &[&Frame], timer: &Region) -> Option<usize> {
    // A name with a path is a function's, which `by_name` would have found if it were on the stack.
    if timer.function.contains("::") {
        return None;
    }
    let past = stack
        .iter()
        .enumerate()
        .filter(|(_, frame)| frame.line >= timer.line && is_in_file(frame, timer));
    let nearest = past.min_by_key(|(_, frame)| frame.line)?.1;
    stack.iter().rposition(|frame| frame.function == nearest.function && is_in_file(frame, timer))
}

fn is_in_file(frame: &Frame, timer: &Region) -> bool {
    let file = timer.file.trim_start_matches("./");
    !file.is_empty() && Path::new(&frame.file).ends_with(file)
}

/// The function's own name, and the name of the type or module before it, which may be empty.
fn owner_and_name(path: &str) -> (&str, &str) {
    names::segments(path).fold(("", ""), |(_, previous), segment| (previous, segment))
}

#[cfg(test)]
mod tests {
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
        let (frames, timers): (Vec<_>, Vec<_>) = (frames.collect(), timers.collect());
        first_frame(&frames.iter().collect::<Vec<_>>(), timers.iter())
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
