//! Rewrites the syntax of the 2015 and 2018 editions so that a parser of today's Rust accepts it.
//!
//! The original tokens keep their positions. The positions of inserted tokens are never used.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

use super::{is_punct, is_word};

pub fn modernize(stream: TokenStream) -> TokenStream {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut modern = Vec::new();
    // How deep in a signature's angle brackets we are, until its parameters have been seen.
    let mut generics = None;
    for (index, token) in tokens.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| &tokens[index]);
        let next = tokens.get(index + 1);
        match token {
            TokenTree::Group(old) => {
                let mut inside = modernize(old.stream());
                if generics == Some(0) && old.delimiter() == Delimiter::Parenthesis {
                    (inside, generics) = (name_parameters(inside), None);
                }
                let mut new = Group::new(old.delimiter(), inside);
                new.set_span(old.span());
                modern.push(new.into());
            }
            TokenTree::Ident(word) if is_keyword_used_as_name(word, previous, next) => {
                modern.push(Ident::new_raw(&word.to_string(), word.span()).into());
            }
            TokenTree::Ident(word) => {
                if is_bare_closure_trait(word, previous, next) {
                    modern.push(Ident::new("dyn", word.span()).into());
                }
                if word == "fn" && matches!(next, Some(TokenTree::Ident(_))) {
                    generics = Some(0);
                }
                modern.push(token.clone());
            }
            // An inclusive range pattern, once written `...`.
            _ if index >= 2
                && tokens[index - 2..=index].iter().all(|t| is_punct(t, '.'))
                && next.is_some() =>
            {
                modern.push(Punct::new('=', Spacing::Alone).into());
            }
            _ => {
                generics = generics.map(|depth| depth + angle_step(previous, token));
                modern.push(token.clone());
            }
        }
    }
    modern.into_iter().collect()
}

fn angle_step(previous: Option<&TokenTree>, token: &TokenTree) -> i32 {
    let closes = is_punct(token, '>') && !previous.is_some_and(|previous| is_punct(previous, '-'));
    i32::from(is_punct(token, '<')) - i32::from(closes)
}

fn is_keyword_used_as_name(
    word: &Ident,
    previous: Option<&TokenTree>,
    next: Option<&TokenTree>,
) -> bool {
    let leads_something = match next {
        Some(TokenTree::Ident(_)) => true,
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Brace,
        Some(TokenTree::Punct(punct)) => {
            word == "dyn"
                && (punct.as_char() == '\''
                    || punct.as_char() == ':' && punct.spacing() == Spacing::Joint)
        }
        _ => false,
    };
    let is_await = word == "await" && previous.is_some_and(|previous| is_punct(previous, '.'));
    ["async", "await", "dyn", "try"].iter().any(|keyword| word == keyword)
        && !leads_something
        && !is_await
}

/// Whether this is the `Fn` of a `Box<Fn(u8)>` or a `&mut FnMut()`.
fn is_bare_closure_trait(
    word: &Ident,
    previous: Option<&TokenTree>,
    next: Option<&TokenTree>,
) -> bool {
    let is_bound = |previous: &TokenTree| {
        is_word(previous, "dyn")
            || is_word(previous, "impl")
            || ":+>".chars().any(|c| is_punct(previous, c))
    };
    ["Fn", "FnMut", "FnOnce"].iter().any(|name| word == name)
        && matches!(next, Some(TokenTree::Group(_)))
        && !previous.is_some_and(is_bound)
}

/// Turns `(&self, u8)` into `(&self, _: u8)`.
fn name_parameters(list: TokenStream) -> TokenStream {
    let tokens: Vec<_> = list.into_iter().collect();
    let (mut depth, mut previous) = (0, None::<TokenTree>);
    let parameters = tokens.split_inclusive(|token| {
        depth += angle_step(previous.replace(token.clone()).as_ref(), token);
        depth == 0 && is_punct(token, ',')
    });
    let mut named = Vec::new();
    for parameter in parameters {
        let colons = parameter.iter().filter(|token| is_punct(token, ':')).count();
        let is_receiver = parameter.iter().any(|token| is_word(token, "self"));
        if colons % 2 == 0 && !is_receiver && !is_punct(&parameter[0], '.') {
            named.push(Ident::new("_", parameter[0].span()).into());
            named.push(Punct::new(':', Spacing::Alone).into());
        }
        named.extend_from_slice(parameter);
    }
    named.into_iter().collect()
}
