//! The attribute on one function.

use std::ops::Range;

use proc_macro::{Delimiter, TokenStream, TokenTree};

use crate::async_fn;
use crate::item::Item;
use crate::runtime::Probe;
use crate::settings::Settings;
use crate::tokens::{
    Error, any_leaf, contents, group, is_group, is_punct, is_word, position_outside_angles,
    split_inner_attributes, word,
};

/// Why a function cannot be timed, if it cannot.
pub fn refusal(function: &Item) -> Option<&'static str> {
    if function.body.is_none() {
        Some("a method with no body cannot be timed: put `tau_profile` on its implementations")
    } else if function.has_leading_word("const") {
        Some("a `const fn` cannot be timed, because the compiler may be the one to run it")
    } else {
        None
    }
}

pub fn instrument(function: &Item, settings: &Settings) -> Result<TokenStream, Error> {
    if let Some(reason) = refusal(function) {
        return Err(Error::at_attribute(reason));
    }
    let (Some(signature), Some(body), false) =
        (Signature::find(&function.header), &function.body, function.is_naked())
    else {
        return Ok(function.to_tokens());
    };
    let probe = Probe::new(settings, function.header[signature.name].span());
    let output = &function.header[signature.output];
    let tokens = contents(body);
    let (inner_attributes, statements) = split_inner_attributes(&tokens);

    let mut timed = function.clone();
    let statements = if function.has_leading_word("async") {
        let parameters = &mut timed.header[signature.parameters];
        async_fn::time_body(&probe, parameters, output, statements, body.span())
    } else if let Some(statements) = time_returned_future(&probe, statements) {
        statements
    } else {
        let guard = if names_future(output) { probe.construction_guard() } else { probe.guard() };
        // Lints warn about an item that follows a statement. So a body that declares items gets a
        // block of its own, with the guard before it.
        if statements.iter().any(may_start_item) {
            [guard, vec![group(Delimiter::Brace, statements.to_vec(), body.span())]].concat()
        } else {
            [&guard, statements].concat()
        }
    };
    Ok(timed.with_body([inner_attributes, &statements].concat()).to_tokens())
}

/// Where the parts of a signature are in a function's header.
struct Signature {
    name: usize,
    parameters: usize,
    /// The arrow and the type, or nothing.
    output: Range<usize>,
}

impl Signature {
    fn find(header: &[TokenTree]) -> Option<Self> {
        let name = header.iter().position(|token| is_word(token, "fn"))? + 1;
        let is_list = |token: &TokenTree| is_group(token, Delimiter::Parenthesis);
        let parameters = name + position_outside_angles(&header[name..], is_list)?;
        let end = header.iter().position(|token| is_word(token, "where")).unwrap_or(header.len());
        Some(Self { name, parameters, output: parameters + 1..end.max(parameters + 1) })
    }
}

fn may_start_item(token: &TokenTree) -> bool {
    const KEYWORDS: [&str; 11] =
        ["use", "const", "static", "fn", "struct", "enum", "union", "type", "trait", "impl", "mod"];
    word(token).is_some_and(|word| KEYWORDS.contains(&word.as_str()))
}

/// Whether a type mentions `Future`, `BoxFuture` or the like.
fn names_future(output: &[TokenTree]) -> bool {
    any_leaf(output, |token| word(token).is_some_and(|word| word.ends_with("Future")))
}

/// If the statements end in `async {..}`, `async {..}.boxed()` or `Box::pin(async {..})`, as
/// `async_trait`'s methods do, returns them with that `async` block timed.
fn time_returned_future(probe: &Probe, statements: &[TokenTree]) -> Option<Vec<TokenTree>> {
    let is_boxing = |method| is_word(method, "boxed") || is_word(method, "boxed_local");
    match statements {
        [future @ .., dot, method, _] if is_punct(dot, '.') && is_boxing(method) => {
            let mut timed = time_final_async_block(probe, future)?;
            timed.extend_from_slice(&statements[future.len()..]);
            Some(timed)
        }
        [.., boxed, _, _, pin, argument] if is_word(boxed, "Box") && is_word(pin, "pin") => {
            let mut future = contents(argument);
            future.pop_if(|last| is_punct(last, ','));
            let future = time_final_async_block(probe, &future)?;
            let mut timed = statements[..statements.len() - 1].to_vec();
            timed.push(group(Delimiter::Parenthesis, future, argument.span()));
            Some(timed)
        }
        _ => time_final_async_block(probe, statements),
    }
}

fn time_final_async_block(probe: &Probe, tokens: &[TokenTree]) -> Option<Vec<TokenTree>> {
    let (block, head) = tokens.split_last()?;
    let keyword = head.len().checked_sub(1 + usize::from(is_word(head.last()?, "move")))?;
    let (before, future) = tokens.split_at(keyword);
    // The block is the function's value only if it starts a statement. It may instead be the body
    // of a closure, for example.
    let starts_expression = before
        .last()
        .is_none_or(|previous| is_punct(previous, ';') || is_group(previous, Delimiter::Brace));
    (starts_expression && is_word(&future[0], "async") && is_group(block, Delimiter::Brace))
        .then(|| [before, &probe.future(future)].concat())
}
