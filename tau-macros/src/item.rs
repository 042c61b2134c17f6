//! Parses an item just far enough to instrument it: into attributes, header and body.

use proc_macro::{Delimiter, TokenStream, TokenTree};

use crate::tokens::{
    any_leaf, contents, group, is_group, is_punct, is_word, split_outer_attributes, visible, word,
};

/// The name of our attribute.
pub const ATTRIBUTE: &str = "tau_profile";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// An `impl`, a trait or a module.
    Container,
    Other,
}

#[derive(Clone)]
pub struct Item {
    /// Pairs of `#` and `[..]`.
    pub attributes: Vec<TokenTree>,
    /// Visibility, qualifiers and keyword, and everything else before the body.
    pub header: Vec<TokenTree>,
    /// The braces, unless the item ends in `;`.
    pub body: Option<TokenTree>,
}

impl Item {
    pub fn new(tokens: impl IntoIterator<Item = TokenTree>) -> Self {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (attributes, rest) = split_outer_attributes(&tokens);
        let mut item = match rest {
            [fragment] if is_group(fragment, Delimiter::None) => Self::new(contents(fragment)),
            _ => {
                let body = rest.last().and_then(as_block);
                let header = rest[..rest.len() - usize::from(body.is_some())].to_vec();
                Self { attributes: Vec::new(), header, body }
            }
        };
        item.attributes.splice(..0, attributes.iter().cloned());
        item
    }

    /// Splits the body of an `impl`, trait or module into its members. A member that is neither a
    /// function nor a container may be split into several pieces.
    pub fn split(mut tokens: &[TokenTree]) -> Vec<Self> {
        let mut items = Vec::new();
        while !tokens.is_empty() {
            let start = split_outer_attributes(tokens).0.len();
            let last = (start..tokens.len()).find(|&index| ends_item(tokens, start, index));
            let (item, rest) = tokens.split_at(last.map_or(tokens.len(), |last| last + 1));
            items.push(Self::new(item.iter().cloned()));
            tokens = rest;
        }
        items
    }

    /// The words up to the item's keyword, such as `pub const unsafe fn`.
    fn leading_words(&self) -> Vec<String> {
        const QUALIFIERS: [&str; 8] =
            ["pub", "default", "const", "async", "unsafe", "safe", "extern", "auto"];
        let mut words = Vec::new();
        for token in visible(self.header.iter().cloned()) {
            match word(&token) {
                Some(word) => {
                    let is_keyword = !QUALIFIERS.contains(&word.as_str());
                    words.push(word);
                    if is_keyword {
                        break;
                    }
                }
                None if matches!(token, TokenTree::Punct(_)) => break,
                None => {}
            }
        }
        words
    }

    pub fn kind(&self) -> Kind {
        match self.leading_words().last().map(String::as_str) {
            Some("fn") => Kind::Function,
            Some("impl" | "trait" | "mod") => Kind::Container,
            _ => Kind::Other,
        }
    }

    pub fn has_leading_word(&self, word: &str) -> bool {
        self.leading_words().iter().any(|found| found == word)
    }

    /// Whether it is a naked function, whose body is assembly and nothing else.
    pub fn is_naked(&self) -> bool {
        self.attributes.iter().any(|attribute| {
            let is_documentation = contents(attribute).first().is_some_and(|t| is_word(t, "doc"));
            !is_documentation && any_leaf(&contents(attribute), |token| is_word(token, "naked"))
        })
    }

    /// Removes the item's `tau_profile` attributes, and returns the arguments of each.
    pub fn take_profile_attributes(&mut self) -> Vec<TokenStream> {
        let mut found = Vec::new();
        for pair in std::mem::take(&mut self.attributes).chunks(2) {
            match profile_arguments(&pair[1]) {
                Some(arguments) => found.push(arguments),
                None => self.attributes.extend_from_slice(pair),
            }
        }
        found
    }

    /// This item with other tokens between its braces.
    pub fn with_body(&self, tokens: impl IntoIterator<Item = TokenTree>) -> Self {
        let body = self.body.as_ref().map(|old| group(Delimiter::Brace, tokens, old.span()));
        Self { attributes: self.attributes.clone(), header: self.header.clone(), body }
    }

    pub fn to_tokens(&self) -> TokenStream {
        self.attributes.iter().chain(&self.header).chain(&self.body).cloned().collect()
    }
}

/// Returns the block, if `token` is one or is a `$body:block` fragment that holds one.
fn as_block(token: &TokenTree) -> Option<TokenTree> {
    let [only] = <[TokenTree; 1]>::try_from(visible([token.clone()])).ok()?;
    is_group(&only, Delimiter::Brace).then_some(only)
}

fn ends_item(tokens: &[TokenTree], start: usize, index: usize) -> bool {
    let token = &tokens[index];
    if index == start && is_group(token, Delimiter::None) {
        // An `$item:item` fragment, as opposed to a `$visibility:vis` one.
        let last = visible([token.clone()]).pop();
        return last.is_some_and(|last| is_punct(&last, ';') || as_block(&last).is_some());
    }
    // Braces do not always end the item. In a signature they may hold a const argument, or the
    // input of a macro that expands to a type. The next token tells which it is.
    let goes_on = |next: &TokenTree| {
        is_punct(next, '>')
            || is_punct(next, ',')
            || is_word(next, "where")
            || as_block(next).is_some()
    };
    is_punct(token, ';') || as_block(token).is_some() && !tokens.get(index + 1).is_some_and(goes_on)
}

/// If these are the brackets of a `#[tau_profile]` attribute, with any path before its name,
/// returns the attribute's arguments.
fn profile_arguments(brackets: &TokenTree) -> Option<TokenStream> {
    let mut path = visible(contents(brackets));
    let arguments = path.pop_if(|last| is_group(last, Delimiter::Parenthesis));
    let is_path = path.iter().all(|token| word(token).is_some() || is_punct(token, ':'));
    (is_path && is_word(path.last()?, ATTRIBUTE))
        .then(|| arguments.iter().flat_map(contents).collect())
}
