//! Inspects the definitions and inputs of macros, which are unparsed tokens.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::body::ERROR_MACROS;
use super::items::Collector;
use super::{
    Function, Macro, each_level, holds_loop, includes, is_punct, is_word, last_name, name_of,
};

impl Collector<'_> {
    pub(super) fn read_macro(&mut self, call: &syn::Macro) {
        self.outline.includes.extend(includes::find(&last_name(&call.path), &call.tokens));
        each_level(&call.tokens, &mut |tokens| self.search_macro(tokens));
    }

    /// Searches a macro's input for functions, so that they can be counted, and for `mod name;`
    /// declarations, as in `cfg_if!`, so that their files can be instrumented.
    fn search_macro(&mut self, tokens: &[TokenTree]) {
        for (index, token) in tokens.iter().enumerate() {
            match &tokens[index + 1..] {
                [TokenTree::Ident(name), end, ..]
                    if is_word(token, "mod") && is_punct(end, ';') =>
                {
                    self.add_module(name, &[]);
                }
                [TokenTree::Ident(name), rest @ ..] if is_word(token, "fn") && has_body(rest) => {
                    self.outline.functions.push(self.function_named(name));
                }
                [dollar, TokenTree::Ident(name), rest @ ..]
                    if is_word(token, "fn") && is_punct(dollar, '$') && has_body(rest) =>
                {
                    let function = self.function_named(name);
                    self.outline.functions.push(Function { name: format!("${name}"), ..function });
                }
                _ => {}
            }
        }
    }
}

/// The macro that an item defines, if it does.
pub fn defined_by(item: &syn::ItemMacro) -> Option<Macro> {
    let name = name_of(item.ident.as_ref()?);
    let mut defined = Macro { name, works: holds_loop(&item.mac.tokens), uses: Vec::new() };
    defined.note_calls(item.mac.tokens.clone());
    Some(defined)
}

impl Macro {
    /// Notes the calls of functions, methods and macros, except those that make an error.
    fn note_calls(&mut self, tokens: TokenStream) {
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            let name = match token {
                TokenTree::Ident(name) => name.to_string(),
                TokenTree::Group(group) => {
                    self.note_calls(group.stream());
                    continue;
                }
                _ => continue,
            };
            let is_other = ["if", "match", "return", "into", "from"].contains(&&*name);
            let is_macro = !is_other && tokens.next_if(|next| is_punct(next, '!')).is_some();
            let Some(TokenTree::Group(input)) = tokens.peek() else { continue };
            if name == "Err" || is_macro && ERROR_MACROS.contains(&&*name) {
                tokens.next();
            } else if is_macro {
                self.uses.push(name);
            } else if input.delimiter() == Delimiter::Parenthesis {
                self.works |= !is_other && !name.starts_with(char::is_uppercase);
            }
        }
    }
}

/// Whether braces come before any `;` in the rest of a signature.
fn has_body(rest: &[TokenTree]) -> bool {
    let is_braces =
        |t: &TokenTree| matches!(t, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace);
    rest.iter().take_while(|token| !is_punct(token, ';')).any(is_braces)
}
