//! Shortens names to fit a column.

use std::borrow::Cow;

use tau_model::names::{Kind, tokens};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The most columns that a name takes in a sentence.
const BRIEF_WIDTH: usize = 64;

/// `name` in at most `width` columns. The least informative parts are dropped first: the modules of
/// type arguments, then nested arguments, then all arguments, and at last the beginning of a path or
/// the end of any other text.
pub fn shorten(name: &str, width: usize) -> Cow<'_, str> {
    if name.width() <= width {
        return Cow::Borrowed(name);
    }
    let plain = without_argument_paths(name);
    let mut shortest = plain.clone();
    for depth in [3, 2, 1] {
        if shortest.width() > width {
            shortest = collapsed_from(&plain, depth);
        }
    }
    Cow::Owned(if shortest.width() <= width {
        shortest
    } else if is_path(&shortest) {
        let kept = fitting(shortest.chars().rev(), width);
        from_whole_segment(kept.chars().rev().collect())
    } else {
        fitting(name.chars(), width)
    })
}

/// A name short enough for a sentence.
pub fn brief(name: &str) -> Cow<'_, str> {
    shorten(name, BRIEF_WIDTH)
}

/// `…::io::read` for `…olver::io::read`, where two segments remain.
fn from_whole_segment(tail: String) -> String {
    match tail.split_once("::") {
        Some((cut, rest)) if rest.contains("::") && !cut.contains('<') => format!("…::{rest}"),
        _ => tail,
    }
}

fn is_path(name: &str) -> bool {
    name.contains("::") || !name.contains(' ')
}

/// `name` without the modules of whatever is in brackets: `Vec<core::Cell>` gives `Vec<Cell>`.
pub fn without_argument_paths(name: &str) -> String {
    let (mut text, mut word_start) = (String::new(), None);
    for token in tokens(name) {
        let start = text.len();
        match word_start {
            Some(word) if token.kind == Kind::Separator && token.depth.total() > 0 => {
                text.truncate(word);
            }
            _ => text += token.text,
        }
        word_start = (token.kind == Kind::Word).then_some(start);
    }
    text
}

/// `name` with an ellipsis for whatever lies inside `depth` brackets. The brackets of
/// `<T as Trait>::f` hold the name itself, so they do not count.
fn collapsed_from(name: &str, depth: usize) -> String {
    let (mut text, mut in_qualifier) = (String::new(), name.starts_with('<'));
    for token in tokens(name) {
        in_qualifier &= token.start == 0 || token.depth.total() > 0;
        if token.depth.total() < depth + usize::from(in_qualifier) {
            text += token.text;
        } else if !text.ends_with('…') {
            text.push('…');
        }
    }
    text
}

/// As many of `chars` as leave room in `width` for an ellipsis, and that.
fn fitting(chars: impl Iterator<Item = char>, width: usize) -> String {
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1);
        used <= width
    };
    chars.take_while(fits).chain((width > 0).then_some('…')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_informative_parts_are_dropped_first() {
        let name = "field::Stencil<alloc::vec::Vec<core::Cell<f64>>, fn() -> u8>::apply";
        for (width, expected) in [
            (80, name),
            (50, "field::Stencil<Vec<Cell<f64>>, fn() -> u8>::apply"),
            (42, "field::Stencil<Vec<…>, fn() -> u8>::apply"),
            (30, "field::Stencil<…>::apply"),
            (18, "…Stencil<…>::apply"),
            (0, ""),
        ] {
            assert_eq!(shorten(name, width), expected);
        }
        assert_eq!(shorten("<a::Mesh<f64, 3> as b::Run>::run<u8>", 24), "<Mesh<…> as Run>::run<…>");
        assert_eq!(shorten("loop (body) [at /a/b.c <1, 2>]", 16), "loop (body) [at…");
        assert_eq!(shorten("sim::solver::io::read", 16), "…::io::read");
        assert_eq!(shorten("計算する関数", 6), "…関数");
    }

    #[test]
    fn a_shortened_name_always_fits() {
        let pieces = ["<", ">", "(", ")", "::", "->", " ", "a", "Name", "関"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let length = random.usize(..30);
            let name: String = (0..length).map(|_| random.choice(pieces).unwrap()).collect();
            let width = random.usize(..50);
            let short = shorten(&name, width);
            assert!(short.width() <= width, "{name} gave {short} for {width}");
            assert!(name.width() > width || short == name);
        }
    }
}
