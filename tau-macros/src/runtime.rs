//! Calls of the runtime's hidden macros.

use proc_macro::{Delimiter, Literal, Span, TokenTree};

use crate::manifest;
use crate::settings::Settings;
use crate::tokens::{code, group, ident, punct, spanned, string};

/// The suffix for a timer that covers only the construction of a future. The leading space tells
/// the runtime to append it to the function's name.
const CONSTRUCTION_ONLY: &str = " [construction]";

/// The path of something that the runtime exports.
pub fn path(name: &str, span: Span) -> Vec<TokenTree> {
    code(&format!("::{}::{name}", manifest::runtime_name()), span)
}

/// The timer of one function.
pub struct Probe<'a> {
    settings: &'a Settings,
    /// The span of the function's name. The generated macro call has this span, so the timer gets
    /// the function's file and line.
    span: Span,
}

impl<'a> Probe<'a> {
    pub fn new(settings: &'a Settings, span: Span) -> Self {
        Self { settings, span }
    }

    /// A statement that times the rest of its block.
    pub fn guard(&self) -> Vec<TokenTree> {
        self.guard_named("")
    }

    /// Like `guard`, for a function that returns a future whose polls cannot be timed.
    pub fn construction_guard(&self) -> Vec<TokenTree> {
        self.guard_named(CONSTRUCTION_ONLY)
    }

    fn guard_named(&self, default_name: &str) -> Vec<TokenTree> {
        let mut tokens = self.call("__time_fn", default_name, Vec::new());
        tokens.push(punct(';', self.span));
        tokens
    }

    /// An expression for `future` with its polls timed.
    pub fn future(&self, future: &[TokenTree]) -> Vec<TokenTree> {
        self.call("__time_future", "", future.to_vec())
    }

    /// The whole body of an `async fn`.
    pub fn async_body(
        &self,
        diverges: bool,
        captured: Vec<TokenTree>,
        bindings: Vec<TokenTree>,
        body: TokenTree,
    ) -> Vec<TokenTree> {
        let operands = vec![
            ident(if diverges { "diverges" } else { "returns" }, self.span),
            group(Delimiter::Bracket, captured, self.span),
            group(Delimiter::Bracket, bindings, self.span),
            body,
        ];
        self.call("__time_async_fn", "", operands)
    }

    fn call(&self, name: &str, default_name: &str, operands: Vec<TokenTree>) -> Vec<TokenTree> {
        let Self { settings, span } = *self;
        let kind = match settings.is_automatic {
            true => ident("automatic", span),
            false => {
                spanned(Literal::u8_unsuffixed(settings.phase.unwrap_or_default() as u8), span)
            }
        };
        let mut arguments = vec![
            string(settings.groups.as_deref().unwrap_or_default(), span),
            punct(',', span),
            settings.name.clone().unwrap_or_else(|| string(default_name, span)),
            punct(',', span),
            kind,
        ];
        // Lints read the source text of a function's last expression, and expect it to end in `}`.
        // So the call's parentheses get the span of the last operand.
        let end = operands.last().map_or(span, TokenTree::span);
        if !operands.is_empty() {
            arguments.push(punct(',', span));
            arguments.extend(operands);
        }
        let mut tokens = path(name, span);
        tokens.extend([punct('!', span), group(Delimiter::Parenthesis, arguments, end)]);
        tokens
    }
}
