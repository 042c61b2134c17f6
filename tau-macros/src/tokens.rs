//! Small tools for reading and writing tokens.

use proc_macro::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};

/// A message for the user, and the place that it is about.
pub struct Error {
    span: Span,
    message: String,
}

impl Error {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }

    pub fn at_attribute(message: impl Into<String>) -> Self {
        Self::new(Span::call_site(), message)
    }

    pub fn into_tokens(self) -> TokenStream {
        let message = group(Delimiter::Brace, [string(&self.message, self.span)], self.span);
        code("compile_error!", self.span).into_iter().chain([message]).collect()
    }
}

/// Turns fixed text, which must have no brackets, into tokens at `span`.
pub fn code(text: &str, span: Span) -> Vec<TokenTree> {
    let stream: TokenStream = text.parse().expect("fixed text is valid tokens");
    stream.into_iter().map(|token| spanned(token, span)).collect()
}

pub fn spanned(token: impl Into<TokenTree>, span: Span) -> TokenTree {
    let mut token = token.into();
    token.set_span(span);
    token
}

pub fn group(
    delimiter: Delimiter,
    tokens: impl IntoIterator<Item = TokenTree>,
    span: Span,
) -> TokenTree {
    spanned(Group::new(delimiter, tokens.into_iter().collect()), span)
}

pub fn punct(character: char, span: Span) -> TokenTree {
    spanned(Punct::new(character, Spacing::Alone), span)
}

pub fn string(text: &str, span: Span) -> TokenTree {
    spanned(Literal::string(text), span)
}

pub fn ident(name: &str, span: Span) -> TokenTree {
    match name.strip_prefix("r#") {
        Some(name) => Ident::new_raw(name, span).into(),
        None => Ident::new(name, span).into(),
    }
}

/// The text of an identifier or keyword.
pub fn word(token: &TokenTree) -> Option<String> {
    matches!(token, TokenTree::Ident(_)).then(|| token.to_string())
}

pub fn is_word(token: &TokenTree, text: &str) -> bool {
    word(token).is_some_and(|word| word == text)
}

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

pub fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

/// The tokens directly inside a group; none for any other token.
pub fn contents(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().collect(),
        _ => Vec::new(),
    }
}

/// `tokens` without the invisible groups that `macro_rules!` puts around its fragments.
pub fn visible(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
    let mut found = Vec::new();
    for token in tokens {
        if is_group(&token, Delimiter::None) {
            found.extend(visible(contents(&token)));
        } else {
            found.push(token);
        }
    }
    found
}

/// Whether any token but a group, at any depth, passes `test`.
pub fn any_leaf(tokens: &[TokenTree], test: impl Fn(&TokenTree) -> bool) -> bool {
    let mut pending = tokens.to_vec();
    while let Some(token) = pending.pop() {
        match &token {
            TokenTree::Group(group) => pending.extend(group.stream()),
            leaf if test(leaf) => return true,
            _ => {}
        }
    }
    false
}

/// The index of the first token outside angle brackets that passes `test`.
pub fn position_outside_angles(
    tokens: &[TokenTree],
    test: impl Fn(&TokenTree) -> bool,
) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        let ends_arrow = index > 0 && is_punct(&tokens[index - 1], '-');
        if is_punct(token, '<') {
            depth += 1;
        } else if is_punct(token, '>') && !ends_arrow {
            depth = depth.saturating_sub(1);
        } else if depth == 0 && test(token) {
            return Some(index);
        }
    }
    None
}

/// Splits off the leading `#[..]` attributes.
pub fn split_outer_attributes(tokens: &[TokenTree]) -> (&[TokenTree], &[TokenTree]) {
    let is_one =
        |pair: &&[TokenTree]| is_punct(&pair[0], '#') && is_group(&pair[1], Delimiter::Bracket);
    tokens.split_at(2 * tokens.chunks_exact(2).take_while(is_one).count())
}

/// Splits off the leading `#![..]` attributes and `//!` comments, which must stay first.
pub fn split_inner_attributes(tokens: &[TokenTree]) -> (&[TokenTree], &[TokenTree]) {
    let is_one = |triple: &&[TokenTree]| is_punct(&triple[0], '#') && is_punct(&triple[1], '!');
    tokens.split_at(3 * tokens.chunks_exact(3).take_while(is_one).count())
}
