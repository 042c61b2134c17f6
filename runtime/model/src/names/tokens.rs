//! Splits a function's name into words, symbols and brackets.
//!
//! Any text is accepted, since a timer can have any name. Nothing here allocates or recurses, so
//! the runtime can use it too.

/// A kind of bracket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    /// Generic arguments, as in `Field<f64, 3>` and `parse::<u8>`. Any angle brackets inside them
    /// are of this kind too.
    Arguments,
    /// Angle brackets that follow no name, as in `<Field as Add>::add` and `a::<impl B for C>::f`.
    Qualifier,
    /// Round brackets, usually around parameters.
    Parentheses,
}

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A run of letters, digits and underscores.
    Word,
    /// The `::` between two segments of a path.
    Separator,
    /// An opening bracket.
    Open(Bracket),
    /// A closing bracket.
    Close(Bracket),
    /// Any other character, or an arrow.
    Symbol,
}

/// How many brackets of each kind are open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Depth([usize; 3]);

impl Depth {
    /// The number of one kind.
    pub fn of(self, bracket: Bracket) -> usize {
        self.0[bracket as usize]
    }

    /// The number of all kinds together.
    pub fn total(self) -> usize {
        self.0.iter().sum()
    }
}

/// A piece of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: Kind,
    /// Its text.
    pub text: &'a str,
    /// Its offset in the name, in bytes.
    pub start: usize,
    /// The brackets around it. A bracket is not inside its own pair.
    pub depth: Depth,
}

impl Token<'_> {
    /// Whether it belongs to a list of generic arguments, or is one of the list's brackets.
    pub fn is_in_arguments(&self) -> bool {
        self.depth.of(Bracket::Arguments) > 0
            || matches!(self.kind, Kind::Open(Bracket::Arguments) | Kind::Close(Bracket::Arguments))
    }
}

/// The tokens of `name`. Their texts, joined, are `name` again.
pub fn tokens(name: &str) -> Tokens<'_> {
    Tokens { name, start: 0, depth: Depth::default(), word: "", has_unclosed: false }
}

/// The iterator that [`tokens`] returns.
#[derive(Clone, Debug)]
pub struct Tokens<'a> {
    name: &'a str,
    start: usize,
    depth: Depth,
    /// The previous token if it was a word, and otherwise empty.
    word: &'a str,
    /// Whether a `<` was found that is never closed, as in `x<y`. Every later one is then a symbol
    /// as well, so that the rest of the name is not searched again for each.
    has_unclosed: bool,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (start, rest) = (self.start, &self.name[self.start..]);
        let (kind, length) = self.classify(rest)?;
        let text = &rest[..length];
        if let Kind::Close(bracket) = kind {
            self.depth.0[bracket as usize] -= 1;
        }
        let depth = self.depth;
        if let Kind::Open(bracket) = kind {
            self.depth.0[bracket as usize] += 1;
        }
        self.start += length;
        self.word = if kind == Kind::Word { text } else { "" };
        Some(Token { kind, text, start, depth })
    }
}

impl Tokens<'_> {
    /// The kind and the length of the token that `rest` begins with.
    fn classify(&mut self, rest: &str) -> Option<(Kind, usize)> {
        use Bracket::*;
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let first = rest.chars().next()?;
        Some(match rest.as_bytes() {
            _ if is_in_word(first) => {
                (Kind::Word, rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()))
            }
            [b':', b':', b'<', ..] if !rest[3..].starts_with("impl ") && self.opens(&rest[2..]) => {
                (Kind::Open(Arguments), 3)
            }
            [b':', b':', ..] => (Kind::Separator, 2),
            [b'-' | b'=', b'>', ..] => (Kind::Symbol, 2),
            // The operators `<`, `<<` and `<=` of C++. Rust may have a generic function of that name.
            [b'<', next @ (b'<' | b'=' | b' ' | b'('), ..]
                if self.word == "operator" && !(*next == b'(' && is_closed(rest)) =>
            {
                (Kind::Symbol, if *next == b'<' { 2 } else { 1 })
            }
            [b'<', ..] if self.opens(rest) => {
                let is_arguments = !self.word.is_empty() || self.depth.of(Arguments) > 0;
                (Kind::Open(if is_arguments { Arguments } else { Qualifier }), 1)
            }
            [b'>', ..] if self.depth.of(Arguments) > 0 => (Kind::Close(Arguments), 1),
            [b'>', ..] if self.depth.of(Qualifier) > 0 => (Kind::Close(Qualifier), 1),
            [b'(', ..] => (Kind::Open(Parentheses), 1),
            [b')', ..] if self.depth.of(Parentheses) > 0 => (Kind::Close(Parentheses), 1),
            _ => (Kind::Symbol, first.len_utf8()),
        })
    }

    /// Whether the `<` that `rest` begins with is a bracket.
    fn opens(&mut self, rest: &str) -> bool {
        let is_outermost =
            self.depth.of(Bracket::Arguments) + self.depth.of(Bracket::Qualifier) == 0;
        self.has_unclosed = self.has_unclosed || (is_outermost && !is_closed(rest));
        !self.has_unclosed
    }
}

/// Whether the `<` that `text` begins with has a matching `>`.
fn is_closed(text: &str) -> bool {
    let mut open = 1usize;
    text.as_bytes().windows(2).any(|pair| {
        match pair {
            [_, b'<'] => open += 1,
            [before, b'>'] if !matches!(before, b'-' | b'=') => open -= 1,
            _ => {}
        }
        open == 0
    })
}
