//! The procedural macros `__tau_edit`, which edit an item without moving any of its tokens.
//!
//! Inserting text would shift the rest of its line, and with it the columns in panics and in
//! `column!()`. Tokens that pass through a macro keep their places. `rewrite/columns.rs` writes the
//! calls. This file is no module of the instrumenter: `runtime.rs` compiles it.

use proc_macro::{Group, Span, TokenStream, TokenTree};

/// A line and a column, both counted from 1.
type Place = (usize, usize);

/// Makes each of `edits` to the item. An edit is `(LINE COLUMN LINE COLUMN [TEMPLATE])`: the
/// template replaces the tokens between the two places, and a `$` in it stands for those tokens.
#[proc_macro_attribute]
pub fn item(edits: TokenStream, item: TokenStream) -> TokenStream {
    edits.into_iter().fold(item, |item, edit| {
        let fields = contents(&edit);
        let number = |index: usize| fields[index].to_string().parse().expect("it is a number");
        let (from, to) = ((number(0), number(1)), (number(2), number(3)));
        let template = contents(&fields[4]);
        match from == to {
            true => insert(item, from, &template, Span::call_site()),
            false => replace(item.clone(), from, to, &template).unwrap_or(item),
        }
    })
}

/// Like [`item`], for items that have no room for an attribute before them. The start of the call
/// stands in place of their first tokens, so the input is `THE REST [FIRST TOKENS] [EDITS]`.
#[proc_macro]
pub fn items(input: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(input);
    let [rest @ .., first, edits] = &tokens[..] else { unreachable!("it ends in two lists") };
    let line = Span::call_site().start();
    let first = contents(first).into_iter().map(|mut token| {
        token.set_span(token.span().located_at(line));
        token
    });
    item(contents(edits).into_iter().collect(), first.chain(rest.iter().cloned()).collect())
}

/// Inserts `template` in the innermost group around `place`. `around` is the span of `stream`.
fn insert(stream: TokenStream, place: Place, template: &[TokenTree], around: Span) -> TokenStream {
    let mut tokens = Vec::from_iter(stream);
    let encloses = |token: &TokenTree| start(token) < place && place < end(token);
    let group = tokens.iter().rposition(|it| matches!(it, TokenTree::Group(_)) && encloses(it));
    if let Some(index) = group {
        let group = &tokens[index];
        let inside = insert(contents(group).into_iter().collect(), place, template, group.span());
        tokens[index] = regroup(group, inside);
    } else {
        let index = tokens.iter().position(|it| start(it) >= place).unwrap_or(tokens.len());
        let span = tokens.get(index).map_or(around, TokenTree::span);
        tokens.splice(index..index, fill(template, &[], span.start()));
    }
    tokens.into_iter().collect()
}

/// Replaces the tokens between two places, at whatever depth they are. It returns `None` if another
/// macro has already taken them apart.
fn replace(
    stream: TokenStream,
    from: Place,
    to: Place,
    template: &[TokenTree],
) -> Option<TokenStream> {
    let mut tokens = Vec::from_iter(stream);
    // The tokens that earlier edits added have no width.
    let first = tokens.iter().position(|it| start(it) == from && end(it) > from);
    let last = tokens.iter().rposition(|it| end(it) == to && start(it) < to);
    if let Some((first, last)) = first.zip(last).filter(|(first, last)| first <= last) {
        let filled = fill(template, &tokens[first..=last], tokens[first].span().start());
        tokens.splice(first..=last, filled);
    } else {
        let (index, inside) = tokens.iter().enumerate().find_map(|(index, token)| {
            let TokenTree::Group(group) = token else { return None };
            Some((index, replace(group.stream(), from, to, template)?))
        })?;
        tokens[index] = regroup(&tokens[index], inside);
    }
    Some(tokens.into_iter().collect())
}

/// The template with `original` in place of its `$`, and with its own tokens placed at `span`.
fn fill(template: &[TokenTree], original: &[TokenTree], span: Span) -> Vec<TokenTree> {
    let mut filled = Vec::new();
    for token in template {
        let mut token = match token {
            TokenTree::Punct(sign) if *sign == '$' => {
                filled.extend_from_slice(original);
                continue;
            }
            TokenTree::Group(_) => {
                regroup(token, fill(&contents(token), original, span).into_iter().collect())
            }
            other => other.clone(),
        };
        token.set_span(span);
        filled.push(token);
    }
    filled
}

fn contents(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().collect(),
        _ => Vec::new(),
    }
}

/// The same group with other contents.
fn regroup(group: &TokenTree, contents: TokenStream) -> TokenTree {
    let TokenTree::Group(old) = group else { unreachable!("it is a group") };
    let mut new = Group::new(old.delimiter(), contents);
    new.set_span(old.span());
    new.into()
}

fn start(token: &TokenTree) -> Place {
    (token.span().line(), token.span().column())
}

fn end(token: &TokenTree) -> Place {
    let end = token.span().end();
    (end.line(), end.column())
}
