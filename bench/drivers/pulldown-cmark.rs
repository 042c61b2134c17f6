//! Turns a Markdown document into HTML.

mod random;

use pulldown_cmark::{Options, Parser, html};
use random::Random;

fn block(random: &mut Random) -> String {
    let [a, b, c] = [12, 3, 12].map(|most| random.words(most));
    match random.below(10) {
        0 => format!("## {b}\n\n"),
        1 => format!("- {a}\n- **{b}**\n  1. {c}\n\n"),
        2 => format!("```rust\n{a}\n{c}\n```\n\n"),
        3 => format!("> {a}\n> {c}\n\n"),
        4 => format!("| {b} | {b} |\n|---|--:|\n| {a} | {c} |\n\n"),
        5 => format!("{a} [{b}](guide/page.html) &amp; {c}.\n\n"),
        6 => format!("{a} `{b}` < {c}.\n\n"),
        _ => format!("{a} *{b}* {c},\n{c} {a}.\n\n"),
    }
}

fn main() {
    let mut random = Random::seeded();
    let document: String = (0..5_000).map(|_| block(&mut random)).collect();
    let mut bytes = 0;
    for _ in 0..random::repeats() {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&document, Options::ENABLE_TABLES));
        bytes += page.len();
    }
    println!("{bytes}");
}
