//! Parses a source file once, into an outline of all that the instrumenter and the browsers need.
//!
//! Positions are byte offsets into the file as it is on disk.

mod attributes;
mod body;
mod includes;
mod items;
mod launch;
mod legacy;
mod macros;

use std::ops::Range;

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::visit::Visit;

pub use attributes::Inline;
pub use body::{Body, Call, Callee, Statement};
pub use launch::{Launch, Launched};

/// Brackets nested deeper than this are refused, because the parser recurses on them.
const MAX_NESTING: usize = 256;

#[derive(Debug, Default)]
pub struct Outline {
    pub functions: Vec<Function>,
    pub types: Vec<Type>,
    pub traits: Vec<Trait>,
    pub implementations: Vec<Implementation>,
    /// Its `mod name;` declarations.
    pub modules: Vec<Module>,
    pub includes: Vec<Include>,
    pub macros: Vec<Macro>,
    pub allocators: Vec<Allocator>,
    /// Where its text starts, after any byte-order mark and shebang line.
    pub start: usize,
    pub sets_recursion_limit: bool,
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: String,
    /// The inline modules around it.
    pub modules: Vec<String>,
    /// The names of all the items around it: inline modules, functions and types.
    pub scope: Vec<String>,
    /// The type or trait that it is a member of.
    pub owner: Option<String>,
    /// The trait that it implements a method of.
    pub implements: Option<String>,
    /// The lines of its name and of its closing brace.
    pub line: u32,
    pub end_line: u32,
    /// The number of its parameters besides `self`, or `None` if it has no `self`.
    pub method_arguments: Option<usize>,
    pub is_generic: bool,
    pub is_async: bool,
    pub is_test: bool,
    /// Whether it is `main`, a test or a benchmark.
    pub is_entry: bool,
    pub inline: Inline,
    pub form: Form,
    pub body: Body,
}

/// How a function can be timed, or why it cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Insert a statement at this position.
    Statement(usize),
    /// Insert the attribute at this position. Unlike a statement, it can time a future, and it
    /// merges with a user's `tau_profile` that depends on a `cfg_attr`.
    Attribute(usize),
    /// The user has put the attribute on it. To switch that off, insert another at this position.
    TimedByHand(usize),
    SkippedByHand,
    Const,
    /// It is naked, or runs where a timer cannot: in an allocator or a panic handler.
    LowLevel,
    #[default]
    InMacro,
}

#[derive(Debug)]
pub struct Type {
    /// Its scope in the file, and its name.
    pub path: Vec<String>,
    pub kind: &'static str,
    pub line: u32,
}

#[derive(Debug)]
pub struct Trait {
    pub path: Vec<String>,
    pub line: u32,
    /// Their paths as written.
    pub supertraits: Vec<String>,
}

/// An `impl Trait for Type`, written or derived.
#[derive(Debug)]
pub struct Implementation {
    /// The trait's path as written.
    pub of_trait: String,
    pub for_type: String,
    pub line: u32,
}

#[derive(Debug)]
pub struct Module {
    pub name: String,
    /// The inline modules around it, and the folder that each stands for.
    pub modules: Vec<String>,
    pub folders: Vec<String>,
    /// The values of its `#[path]` attributes, including those under any `cfg_attr`.
    pub paths: Vec<String>,
    pub is_test: bool,
}

/// A macro's use that may put the text of a Rust file into the program.
#[derive(Debug, PartialEq)]
pub struct Include {
    /// The path from this file's folder, with `*` for what is not known. `None` is this very file.
    pub path: Option<String>,
    /// Where the path is written, if it is a literal that can be replaced.
    pub literal: Option<Range<usize>>,
}

/// A static that is the program's global allocator, perhaps only under some `cfg`.
#[derive(Debug)]
pub struct Allocator {
    pub name: String,
    /// Its type as it is written.
    pub of_type: String,
    /// The attribute that makes it so.
    pub attribute: Range<usize>,
    /// That attribute and its `cfg` attributes, on one line.
    pub attributes: String,
    /// Where the item ends.
    pub end: usize,
}

/// A `macro_rules!`.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    /// Whether it has a loop or a call of its own, other than to make an error.
    pub works: bool,
    /// The names of the macros that it uses.
    pub uses: Vec<String>,
}

impl Outline {
    /// Parses a file's text. An error names the line and the cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        let start = start_of_code(text);
        if is_only_data(text) {
            return Ok(Self { start, ..Self::default() });
        }
        let outline = Self::parse_from(text, start);
        // The parser keeps the text of every file for its spans until it is told otherwise.
        proc_macro2::extra::invalidate_current_thread_spans();
        outline
    }

    fn parse_from(text: &str, start: usize) -> Result<Self, String> {
        let at = |span: Span, cause: String| format!("line {}: {cause}", span.start().line);
        // Replace the byte-order mark and the shebang with spaces, so that offsets and line numbers
        // stay the same.
        let blank = text[..start].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        let code = blank.collect::<String>() + &text[start..];
        let tokens = code.parse::<TokenStream>().map_err(|e| at(e.span(), e.to_string()))?;
        if let Some(span) = too_deep(&tokens) {
            return Err(at(span, format!("brackets nest more than {MAX_NESTING} deep")));
        }
        let file = syn::parse2::<syn::File>(tokens.clone())
            .or_else(|error| syn::parse2(legacy::modernize(tokens)).map_err(|_| error))
            .map_err(|error| at(error.span(), error.to_string()))?;
        let mut collector = items::Collector::new(&code);
        collector.visit_file(&file);
        let sets_recursion_limit = attributes::mention(&file.attrs, "recursion_limit");
        Ok(Self { start, sets_recursion_limit, ..collector.finish() })
    }
}

/// Whether the text has no keyword that could add to an outline, so that it need not be parsed.
/// This saves time on generated tables, which are often most of a crate.
fn is_only_data(text: &str) -> bool {
    !text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| {
        matches!(word, "fn" | "mod" | "impl" | "trait" | "struct" | "enum" | "union" | "type")
            || matches!(word, "macro" | "include" | "recursion" | "allocator")
    })
}

fn start_of_code(text: &str) -> usize {
    let code = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_shebang =
        code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
    let shebang = if is_shebang { code.find('\n').map_or(code.len(), |end| end + 1) } else { 0 };
    text.len() - code.len() + shebang
}

fn too_deep(tokens: &TokenStream) -> Option<Span> {
    let mut open = vec![tokens.clone().into_iter()];
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) if open.len() > MAX_NESTING => return Some(group.span()),
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    None
}

fn line_of(span: Span) -> u32 {
    span.start().line as u32
}

fn bytes_of(node: &impl syn::spanned::Spanned) -> Range<usize> {
    node.span().byte_range()
}

fn name_of(ident: &syn::Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}

/// The last name in a path.
fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| name_of(&segment.ident)).unwrap_or_default()
}

/// Calls `visit` with the tokens of a stream and of each group in it.
fn each_level(tokens: &TokenStream, visit: &mut impl FnMut(&[TokenTree])) {
    let level: Vec<_> = tokens.clone().into_iter().collect();
    visit(&level);
    for token in &level {
        if let TokenTree::Group(group) = token {
            each_level(&group.stream(), visit);
        }
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn holds_loop(tokens: &TokenStream) -> bool {
    ["for", "while", "loop"].iter().any(|word| holds_word(tokens, word))
}

fn holds_word(tokens: &TokenStream, word: &str) -> bool {
    let mut found = false;
    each_level(tokens, &mut |level| found |= level.iter().any(|token| is_word(token, word)));
    found
}
