//! Makes edits to a file's text so that its code keeps its lines and columns.
//!
//! Panics and `column!()` report both, so a shifted column changes what a program prints. Most
//! edits are plain insertions, since only a signature or closing brackets follow them on their
//! line. The others are handed to the macros in `wrapper/edit_crate.rs`, whose calls go where they
//! shift nothing.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::EDIT_CRATE;

/// The start of a call of the macro `items`. It is no wider than the shortest `fn a`.
const CALL: &str = "_T!{";

/// Puts `before` and `after` around a range of whole tokens, which may be empty.
#[derive(Clone)]
pub struct Edit {
    pub range: Range<usize>,
    pub before: String,
    /// `None` if `before` replaces the range.
    pub after: Option<String>,
}

impl Edit {
    pub fn insertion(position: usize, text: String) -> Self {
        Self { range: position..position, before: text, after: Some(String::new()) }
    }

    /// Whether it can be made in the text without shifting any code.
    fn shifts_nothing(&self, text: &str) -> bool {
        let rest = text[self.range.start..].lines().next().unwrap_or_default();
        let is_idle = |rest: &str| {
            let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ")]};,".contains(c));
            rest.is_empty() || rest.starts_with("//")
        };
        let is_signature = |rest: &str| rest.split_once('{').is_none_or(|(_, body)| is_idle(body));
        if self.after.is_none() && self.before.trim().is_empty() {
            // Blanks take the place of as many characters.
            return true;
        }
        if self.before.starts_with("#!") {
            // An inner attribute has no other place, so it is left out if the first line has code.
            let is_harmless =
                ["//", "#!", "use ", "pub use "].iter().any(|it| rest.starts_with(it));
            return is_harmless || !rest.contains('!') && is_signature(rest);
        }
        // An attribute may go before a signature, but not before a macro's attribute, whose code
        // reports the attribute's place.
        let precedes_signature = self.before.starts_with('#') && !rest.starts_with('#');
        self.range.is_empty() && if precedes_signature { is_signature(rest) } else { is_idle(rest) }
    }
}

/// Makes the edits in the text itself.
pub fn in_place(text: &str, edits: &[Edit]) -> String {
    // Each is a position, a rank among those at that position, a text and the bytes that it replaces.
    let mut pieces = Vec::new();
    for Edit { range, before, after } in edits {
        // At one position, inner ranges close first and outer ones open first.
        let length = range.len() as isize;
        match after {
            _ if range.is_empty() => pieces.push((range.start, 0, before, 0)),
            None => pieces.push((range.start, isize::MAX, before, range.len())),
            Some(after) => pieces.extend([
                (range.start, isize::MAX - length, before, 0),
                (range.end, isize::MIN + length, after, 0),
            ]),
        }
    }
    pieces.sort_by_key(|&(position, rank, ..)| (position, rank));
    let (mut result, mut copied) = (String::new(), 0);
    for (position, _, piece, replaced) in pieces {
        result.extend([&text[copied..position], piece]);
        copied = position + replaced;
    }
    result + &text[copied..]
}

/// Makes the edits without shifting any code. The code starts at `start`, after any shebang line,
/// and `root` is how a path to another crate begins.
pub fn apply(text: &str, start: usize, root: &str, edits: Vec<Edit>) -> String {
    let (plain, mut deferred): (Vec<_>, _) =
        edits.into_iter().partition(|e| e.shifts_nothing(text));
    deferred.retain(|edit| !edit.before.starts_with("#!"));
    if deferred.is_empty() {
        return in_place(text, &plain);
    }
    // The macro needs insertions first, and then each range before those inside it.
    deferred.sort_by_key(|edit| (!edit.range.is_empty(), usize::MAX - edit.range.len()));
    let tokens = (" ".repeat(start) + &text[start..]).parse().unwrap_or_default();
    let mut file = File { text, start, root, plain, deferred };
    let (calls, uses_items) = file.calls_at_top(&items_of(tokens, start, text));
    proc_macro2::extra::invalidate_current_thread_spans();
    let result = in_place(text, &[file.plain, calls].concat());
    match (uses_items, root) {
        (false, _) => result,
        // In the 2015 edition, a `use` cannot name a crate that the source has not declared.
        (true, "") => {
            format!("{result}\nextern crate {EDIT_CRATE}; use self::{EDIT_CRATE}::items as _T;\n")
        }
        (true, _) => format!("{result}\nuse ::{EDIT_CRATE}::items as _T;\n"),
    }
}

/// An item with its outer attributes.
struct Item {
    tokens: Vec<TokenTree>,
    range: Range<usize>,
    /// A place before it with no token between there and the end of the line.
    room: Option<usize>,
}

/// Divides the tokens of a file, module, trait or `impl` into items. They begin at `start`.
fn items_of(stream: TokenStream, start: usize, text: &str) -> Vec<Item> {
    let (mut items, mut tokens, mut previous_end) = (Vec::new(), Vec::new(), start);
    let mut follows_line_comment = false;
    let mut rest = stream.into_iter().peekable();
    while let Some(token) = rest.next() {
        let starts_item = |next: &TokenTree| match next {
            TokenTree::Ident(word) => word != "else" && word != "as",
            other => is_sign(other, '#'),
        };
        let ends_item =
            is_sign(&token, ';') || braces(&token).is_some() && rest.peek().is_none_or(starts_item);
        tokens.push(token);
        let is_inner_attribute =
            tokens.len() == 3 && is_sign(&tokens[0], '#') && is_sign(&tokens[1], '!');
        if ends_item || is_inner_attribute {
            let range = bytes(&tokens[0]).start..bytes(&tokens[tokens.len() - 1]).end;
            let mut line_ends = text[previous_end..range.start].match_indices('\n');
            let room = match (line_ends.next(), follows_line_comment) {
                (Some((end, _)), true) => line_ends.next().map(|_| previous_end + end + 1),
                (line_end, _) => line_end.map(|_| previous_end),
            };
            follows_line_comment = is_inner_attribute && text[range.start..].starts_with("//");
            previous_end = range.end;
            items.push(Item { tokens: std::mem::take(&mut tokens), range, room });
        }
    }
    items
}

impl Item {
    /// The items inside it, if it is a module, a trait or an `impl`.
    fn members(&self, text: &str) -> Option<Vec<Self>> {
        let mut words = self.tokens.iter().filter(|token| matches!(token, TokenTree::Ident(_)));
        let keyword = words.find(|word| !["pub", "unsafe"].contains(&&*word.to_string()))?;
        let body = self.tokens.last()?;
        ["mod", "trait", "impl"].contains(&&*keyword.to_string()).then_some(())?;
        Some(items_of(braces(body)?, bytes(body).start + 1, text))
    }
}

struct File<'a> {
    text: &'a str,
    start: usize,
    root: &'a str,
    /// The edits that are made in the text, and those that are left to the macros.
    plain: Vec<Edit>,
    deferred: Vec<Edit>,
}

impl File<'_> {
    fn deferred_in(&self, range: &Range<usize>) -> impl Iterator<Item = &Edit> {
        self.deferred.iter().filter(move |edit| range.contains(&edit.range.start))
    }

    /// The attributes that make the deferred edits in `item`, on the innermost items that have room
    /// for them. It returns `None` if there is no room.
    fn attributes(&self, item: &Item) -> Option<Vec<Edit>> {
        if self.deferred_in(&item.range).next().is_none() {
            return Some(Vec::new());
        }
        let on_members = || {
            let members = item.members(self.text)?;
            let count = |item: &Item| self.deferred_in(&item.range).count();
            (members.iter().map(count).sum::<usize>() == count(item)).then_some(())?;
            let attributes: Option<Vec<_>> = members.iter().map(|it| self.attributes(it)).collect();
            Some(attributes?.concat())
        };
        on_members().or_else(|| {
            let edits = self.arguments(&item.range);
            let attribute = format!("#[{}{EDIT_CRATE}::item({edits})]", self.root);
            Some(vec![Edit::insertion(item.room?, attribute)])
        })
    }

    /// The calls of both macros for a whole file, and whether any of them is of `items`.
    fn calls_at_top(&mut self, mut items: &[Item]) -> (Vec<Edit>, bool) {
        let (mut calls, mut uses_items) = (Vec::new(), false);
        while let [item, ..] = items {
            let mut taken = 1;
            calls.extend(self.attributes(item).unwrap_or_else(|| {
                // The end of the call would shift any item that starts on the same line.
                let is_apart =
                    |it: &[Item]| self.text[it[0].range.end..it[1].range.start].contains('\n');
                taken = items.windows(2).position(is_apart).map_or(items.len(), |last| last + 1);
                uses_items = true;
                self.wrap(&items[..taken])
            }));
            items = &items[taken..];
        }
        (calls, uses_items)
    }

    /// Puts items inside a call of `items`. Their first tokens, such as `fn main`, make way for it.
    fn wrap(&mut self, items: &[Item]) -> Vec<Edit> {
        let (tokens, start) = (&items[0].tokens, items[0].range.start);
        let range = start..items[items.len() - 1].range.end;
        let is_enough =
            |token: &TokenTree| self.text[start..bytes(token).end].chars().count() >= CALL.len();
        let mut count = tokens.iter().position(is_enough).map_or(tokens.len(), |last| last + 1);
        // An attribute moves whole, as a documentation comment cannot be divided.
        count = count.max(if is_sign(&tokens[0], '#') { 2 } else { 0 });
        let end = bytes(&tokens[count - 1]).end;
        let is_moved = |edit: &Edit| (start + 1..end).contains(&edit.range.start);
        if self.deferred.iter().chain(&self.plain).any(is_moved) {
            // This takes a name of one letter, as in `m!(include_str!("a.rs"), 1);`.
            return self.deferred_in(&range).cloned().collect();
        }
        let blank = |c| if c == '\n' { c } else { ' ' };
        let blanks: String = self.text[start..end].chars().map(blank).collect();
        let on_first_line = blanks.find('\n').unwrap_or(blanks.len()).min(CALL.len());
        let first = TokenStream::from_iter(tokens[..count].iter().cloned());
        // An attribute that is inserted before the first item must be inside the call too.
        let is_leading =
            |edit: &mut Edit| edit.range.start == start && edit.before.starts_with("#[");
        let leading =
            self.plain.extract_if(.., is_leading).chain(self.deferred.extract_if(.., is_leading));
        let outer: String = leading.map(|edit| edit.before).collect();
        let edits = self.arguments(&range);
        vec![
            Edit {
                range: start..end,
                before: format!("{CALL}{}", &blanks[on_first_line..]),
                after: None,
            },
            Edit {
                range,
                before: String::new(),
                after: Some(format!("[{outer}{first}][{edits}]}}")),
            },
        ]
    }

    /// The deferred edits in a range, as the macros take them.
    fn arguments(&self, range: &Range<usize>) -> String {
        let argument = |Edit { range, before, after }: &Edit| {
            let (from, to) = (self.place(range.start), self.place(range.end));
            let rest = after.as_ref().map(|after| format!(" $ {after}")).unwrap_or_default();
            format!("({from} {to}[{before}{rest}])")
        };
        self.deferred_in(range).map(argument).collect()
    }

    /// The line and column that the compiler will give to a position.
    fn place(&self, position: usize) -> String {
        let before = &self.text[..position];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1).max(self.start);
        let inserted =
            self.plain.iter().filter(|it| (line_start..position).contains(&it.range.start));
        let on_line = inserted.map(|edit| &*edit.before).chain([&before[line_start..]]);
        let column: usize = on_line.map(|text| text.chars().count()).sum();
        format!("{} {}", before.matches('\n').count() + 1, column + 1)
    }
}

fn bytes(token: &TokenTree) -> Range<usize> {
    token.span().byte_range()
}

fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign)
}

/// The contents of a group in braces.
fn braces(token: &TokenTree) -> Option<TokenStream> {
    let TokenTree::Group(group) = token else { return None };
    (group.delimiter() == Delimiter::Brace).then(|| group.stream())
}
