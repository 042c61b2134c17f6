//! The body of an `async fn`, which moves into a future that times its polls.
//!
//! The parameters move with it, and must still be dropped last to first. The runtime's macro
//! captures the leading ones whole and in that order, which costs the future no further copy.
//! That cannot work for a pattern, and would hide the warning about an unused name. So from the
//! first such parameter on, each gets a hidden name and a `let`, as in the compiler's own lowering.

use proc_macro::{Delimiter, Spacing, Span, TokenTree};

use crate::runtime::Probe;
use crate::tokens::{
    any_leaf, code, contents, group, ident, is_punct, is_word, position_outside_angles, punct,
    split_outer_attributes, visible, word,
};

/// The statements that replace `statements`. The parameter `list` is changed to go with them.
pub fn time_body(
    probe: &Probe,
    list: &mut TokenTree,
    output: &[TokenTree],
    statements: &[TokenTree],
    braces: Span,
) -> Vec<TokenTree> {
    let (mut parameters, mut captured, mut bindings) = (Vec::new(), Vec::new(), Vec::new());
    let tokens = contents(list);
    for (index, parameter) in Parameter::split(&tokens).enumerate() {
        match parameter.capturable_name(statements).filter(|_| bindings.is_empty()) {
            Some(name) => {
                captured.insert(0, name);
                parameters
                    .extend([parameter.attributes, parameter.pattern, parameter.rest].concat());
            }
            None => {
                let hidden = parameter.hidden_name(index);
                bindings.extend(parameter.bindings(&hidden));
                parameters.extend([parameter.attributes, &[hidden], parameter.rest].concat());
            }
        }
    }
    if !bindings.is_empty() {
        *list = group(Delimiter::Parenthesis, parameters, list.span());
    }
    let diverges = visible(output.to_vec()).get(2).is_some_and(|token| is_punct(token, '!'));
    let body = group(Delimiter::Brace, statements.to_vec(), braces);
    probe.async_body(diverges, captured, bindings, body)
}

struct Parameter<'a> {
    attributes: &'a [TokenTree],
    pattern: &'a [TokenTree],
    /// The colon, the type and the comma, as far as there are any.
    rest: &'a [TokenTree],
}

impl<'a> Parameter<'a> {
    fn split(mut list: &'a [TokenTree]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let comma = position_outside_angles(list, |token| is_punct(token, ','));
            let (tokens, others) = list.split_at(comma.map_or(list.len(), |comma| comma + 1));
            list = others;
            let (attributes, tokens) = split_outer_attributes(tokens);
            let (pattern, rest) = tokens.split_at(pattern_length(tokens));
            (!tokens.is_empty()).then_some(Self { attributes, pattern, rest })
        })
    }

    /// The name, if the pattern is only `name` or `mut name`.
    fn name(&self) -> Option<TokenTree> {
        let mut pattern = visible(self.pattern.to_vec());
        let name = pattern.pop_if(|last| word(last).is_some_and(|word| word != "_"))?;
        pattern.iter().all(|token| is_word(token, "mut")).then_some(name)
    }

    fn capturable_name(&self, body: &[TokenTree]) -> Option<TokenTree> {
        let receiver = visible(self.pattern.to_vec()).pop_if(|last| is_word(last, "self"));
        let is_used = |name: &TokenTree| {
            let name = name.to_string();
            any_leaf(body, |token| is_word(token, &name))
        };
        receiver.or_else(|| self.name().filter(|name| self.attributes.is_empty() && is_used(name)))
    }

    /// A name that the body cannot see. Documentation shows it, so it is the user's if possible.
    fn hidden_name(&self, index: usize) -> TokenTree {
        let name = self.name().map_or_else(|| format!("__arg{index}"), |name| name.to_string());
        let place = self.pattern.first().map_or_else(Span::call_site, TokenTree::span);
        ident(&name, Span::mixed_site().located_at(place))
    }

    /// What a pattern leaves behind is dropped right after what it binds, hence the first `let`.
    fn bindings(&self, hidden: &TokenTree) -> Vec<TokenTree> {
        let span = hidden.span();
        let binding = |pattern: &[TokenTree]| {
            let value = [punct('=', span), hidden.clone(), punct(';', span)];
            [self.attributes, &code("let", span), pattern, &value].concat()
        };
        let mut tokens = Vec::new();
        if self.name().is_none() {
            tokens = binding(&[ident("mut", span), hidden.clone()]);
        }
        tokens.extend(binding(self.pattern));
        tokens
    }
}

/// The number of tokens before the first `:` that is no part of a `::`, or before the comma.
fn pattern_length(tokens: &[TokenTree]) -> usize {
    let starts_separator = |index: usize| {
        matches!(&tokens[index], TokenTree::Punct(p) if p.as_char() == ':' && p.spacing() == Spacing::Joint)
            && tokens.get(index + 1).is_some_and(|next| is_punct(next, ':'))
    };
    let is_colon = |index: usize| {
        is_punct(&tokens[index], ':')
            && !starts_separator(index)
            && !(index > 0 && starts_separator(index - 1))
    };
    let comma = tokens.last().is_some_and(|last| is_punct(last, ','));
    (0..tokens.len()).find(|&index| is_colon(index)).unwrap_or(tokens.len() - usize::from(comma))
}
