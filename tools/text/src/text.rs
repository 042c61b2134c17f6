//! Users' names as text that is safe for a terminal and fits on it.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Control characters, and those that reorder or break the text around them.
fn disturbs_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with everything that a terminal would act on written as an escape, such as `\n`.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(disturbs_terminal) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if disturbs_terminal(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// Writes a line that may hold users' text.
pub fn line(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "{}", safe(text))
}

/// Says how many rows a table leaves out, if any.
pub fn omitted(out: &mut dyn Write, rows: usize) -> io::Result<()> {
    if rows == 0 {
        Ok(())
    } else {
        writeln!(out, "and {} (--all)", plural(rows as u64, "more row"))
    }
}

/// A source place as `file:line`; empty where the file is unknown. A dependency from a registry is
/// shown from its own folder on, as in `serde-1.0.9/src/lib.rs`.
pub fn place(file: &str, line: u32) -> String {
    let in_registry = file.split_once("/registry/src/").and_then(|(_, rest)| rest.split_once('/'));
    let file = in_registry.filter(|_| file.starts_with('/')).map_or(file, |(_, own)| own);
    if line == 0 || file.is_empty() { file.to_owned() } else { format!("{file}:{line}") }
}

/// A count with its noun, as `1 rank` or `1,024 ranks`.
pub fn plural(count: u64, noun: &str) -> String {
    let ending = match (count, noun.ends_with('s')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", super::count(count))
}

/// `name` in at most `width` columns. It gives up the least telling parts first: the paths of type
/// arguments, then nested arguments, then all arguments, and at last the beginning of a path or the
/// end of any other text.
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
    shorten(name, 64)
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

/// Each character with the number of brackets around it. The `>` of an arrow closes nothing.
fn nesting(name: &str) -> impl Iterator<Item = (char, usize)> {
    name.chars().scan((0usize, ' '), |(depth, previous), c| {
        let closes = c == ')' || (c == '>' && !matches!(previous, '-' | '='));
        *depth = depth.saturating_sub(usize::from(closes));
        let around = *depth;
        *depth += usize::from(matches!(c, '<' | '('));
        *previous = c;
        Some((c, around))
    })
}

fn without_argument_paths(name: &str) -> String {
    let mut text = String::new();
    for (c, depth) in nesting(name) {
        text.push(c);
        if let Some(path) = text.strip_suffix("::").filter(|_| depth > 0) {
            let before = path.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
            if before < path.len() {
                text.truncate(before);
            }
        }
    }
    text
}

/// `name` with what lies inside `depth` brackets left out. The brackets of `<T as Trait>::f` hold
/// the name itself, so they do not count.
fn collapsed_from(name: &str, depth: usize) -> String {
    let qualified = name.starts_with('<');
    let (mut text, mut in_qualifier) = (String::new(), qualified);
    for (i, (c, around)) in nesting(name).enumerate() {
        in_qualifier &= i == 0 || around > 0;
        if around < depth + usize::from(in_qualifier) {
            text.push(c);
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
    fn escapes_what_a_terminal_would_act_on() {
        assert_eq!(safe("a\x1b[2J\nb\u{202e}\"é\""), "a\\u{1b}[2J\\nb\\u{202e}\"é\"");
    }

    #[test]
    fn gives_up_the_least_telling_parts_first() {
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
}
