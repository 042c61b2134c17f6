//! Moves the body of an `async fn` into a future that times its polls.
//!
//! The parameters move with the body, and must still be dropped from last to first. The runtime's
//! macro captures the leading parameters whole and in that order, which adds no copy to the future.
//! That cannot work for a parameter that is a pattern, and it would change the compiler's warnings
//! about a name that is unused or `mut`. So from the first such parameter on, each gets a hidden
//! name and a `let` in the body. The compiler lowers an `async fn` in the same way.

use proc_macro::{Delimiter, Spacing, Span, TokenStream, TokenTree};

use crate::runtime::Probe;
use crate::tokens::{
    any_leaf, code, contents, group, ident, is_punct, is_word, position_outside_angles, punct,
    split_outer_attributes, visible, word,
};

/// Returns the statements that replace `statements`, and changes the parameter `list` to match.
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
                bindings.extend(parameter.bindings(&hidden, statements));
                parameters.extend([parameter.attributes, &[hidden], parameter.rest].concat());
            }
        }
    }
    if !bindings.is_empty() {
        *list = group(Delimiter::Parenthesis, parameters, list.span());
    }
    let diverges = visible(output.to_vec()).get(2).is_some_and(|token| is_punct(token, '!'));
    let body = group(Delimiter::Brace, statements.to_vec(), braces);
    let takes_mut_self = Parameter::split(&tokens).next().is_some_and(|first| {
        first.is_mutable() && first.name().is_some_and(|name| is_word(&name, "self"))
    });
    let allowance = if takes_mut_self && assigns_to_field(statements) {
        allow_assignments()
    } else {
        Vec::new()
    };
    [allowance, probe.async_body(diverges, captured, bindings, body)].concat()
}

/// Whether the tokens contain an assignment to a field, `.name =`, at any depth.
fn assigns_to_field(tokens: &[TokenTree]) -> bool {
    let is_assignment =
        |w: &[TokenTree]| is_punct(&w[0], '.') && is_punct(&w[2], '=') && !is_punct(&w[3], '=');
    tokens.windows(4).any(is_assignment)
        || tokens.iter().any(|token| assigns_to_field(&contents(token)))
}

/// Returns `#![allow(unused_assignments)]`, for a method that takes `mut self` and assigns to a
/// field. `self` cannot be rebound with `let`, so the future captures it. The compiler then warns
/// that the assignment is unused, even if the value's `Drop` reads the field. We add an `allow`
/// only in this case, because it is an error where the user has a `forbid`.
fn allow_assignments() -> Vec<TokenTree> {
    let attribute: TokenStream =
        "#![allow(unused_assignments)]".parse().expect("it is valid tokens");
    attribute.into_iter().collect()
}

struct Parameter<'a> {
    attributes: &'a [TokenTree],
    pattern: &'a [TokenTree],
    /// The colon, the type and the comma. Any of them may be missing.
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

    fn is_mutable(&self) -> bool {
        visible(self.pattern.to_vec()).first().is_some_and(|first| is_word(first, "mut"))
    }

    fn capturable_name(&self, body: &[TokenTree]) -> Option<TokenTree> {
        let receiver = visible(self.pattern.to_vec()).pop_if(|last| is_word(last, "self"));
        let is_bare = self.attributes.is_empty() && !self.is_mutable();
        receiver.or_else(|| self.name().filter(|name| is_bare && mentions(body, name)))
    }

    /// Makes a hygienic name for the parameter, which the body cannot see. Rustdoc shows this name,
    /// so it is spelt like the user's own where there is one.
    fn hidden_name(&self, index: usize) -> TokenTree {
        let name = self.name().map_or_else(|| format!("__arg{index}"), |name| name.to_string());
        let place = self.pattern.first().map_or_else(Span::call_site, TokenTree::span);
        ident(&name, Span::mixed_site().located_at(place))
    }

    /// Returns the `let` statements that bind the user's pattern inside the future. The first one
    /// moves the whole argument in, so that any parts that the pattern does not bind are dropped
    /// right after those that it does.
    fn bindings(&self, hidden: &TokenTree, body: &[TokenTree]) -> Vec<TokenTree> {
        let span = hidden.span();
        let binding = |pattern: &[TokenTree]| {
            let value = [punct('=', span), hidden.clone(), punct(';', span)];
            [self.attributes, &code("let", span), pattern, &value].concat()
        };
        let whole = binding(&[ident("mut", span), hidden.clone()]);
        match self.name() {
            // Binding an unused name that starts with `_` would trigger a lint about a statement
            // with no effect.
            Some(name) if name.to_string().starts_with('_') && !mentions(body, &name) => {
                [whole, binding(&code("_", span))].concat()
            }
            Some(_) => binding(self.pattern),
            None => [whole, binding(self.pattern)].concat(),
        }
    }
}

/// Whether a name is in the body, by itself or as it would be in a format string.
fn mentions(body: &[TokenTree], name: &TokenTree) -> bool {
    let name = name.to_string();
    let forms = [format!("{{{name}"), format!("{name}$")];
    any_leaf(body, |token| match token {
        TokenTree::Literal(text) => forms.iter().any(|form| text.to_string().contains(form)),
        other => is_word(other, &name),
    })
}

/// The length of a parameter's pattern: the tokens before the first `:` that is not part of a `::`,
/// or before the comma if there is no such colon.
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
