//! The keywords of the attribute.

use proc_macro::{Span, TokenStream, TokenTree};

use crate::tokens::{Error, code, is_punct, punct, string, visible, word};

/// Whether a timer is a phase, which splits the profile below it. The numbers must match those that
/// the runtime's macros expect.
#[derive(Clone, Copy, Default)]
pub enum Phase {
    #[default]
    No = 0,
    Yes = 1,
    Numbered = 2,
}

/// The settings of one attribute. Those left unset may come from an enclosing attribute.
#[derive(Default)]
pub struct Settings {
    /// The names, joined by `|`.
    pub groups: Option<String>,
    /// A string literal.
    pub name: Option<TokenTree>,
    pub phase: Option<Phase>,
    pub skip: bool,
    /// Whether `cargo tau` has put the attribute in.
    pub is_automatic: bool,
}

impl Settings {
    pub fn parse(arguments: TokenStream) -> Result<Self, Error> {
        let mut settings = Self::default();
        let tokens = visible(arguments);
        for argument in tokens.split(|token| is_punct(token, ',')) {
            if let [keyword, rest @ ..] = argument {
                settings.set(keyword, rest)?;
            }
        }
        Ok(settings)
    }

    fn set(&mut self, keyword: &TokenTree, rest: &[TokenTree]) -> Result<(), Error> {
        let span = keyword.span();
        let value = match rest {
            [equals, value @ ..] if is_punct(equals, '=') => value,
            _ => &[],
        };
        let repeated = match keyword.to_string().as_str() {
            "group" => self.groups.replace(groups(value, span)?).is_some(),
            "name" => self.name.replace(name(value, span)?).is_some(),
            "phase" => self.phase.replace(phase(value, span)?).is_some(),
            "skip" if rest.is_empty() => std::mem::replace(&mut self.skip, true),
            "skip" => return Err(Error::new(span, "`skip` takes no value")),
            "__automatic" => std::mem::replace(&mut self.is_automatic, true),
            other => {
                let known = "`group`, `name`, `phase` or `skip`";
                return Err(Error::new(
                    span,
                    format!("unknown keyword `{other}`: expected {known}"),
                ));
            }
        };
        if repeated { Err(Error::new(span, format!("`{keyword}` is given twice"))) } else { Ok(()) }
    }

    /// Fills in the settings that are unset from those of `outer`.
    pub fn or(self, outer: Self) -> Self {
        Self {
            groups: self.groups.or(outer.groups),
            name: self.name.or(outer.name),
            phase: self.phase.or(outer.phase),
            skip: self.skip || outer.skip,
            is_automatic: self.is_automatic,
        }
    }

    /// The keywords that the members of a container inherit.
    pub fn inherited(&self, span: Span) -> Vec<TokenTree> {
        let mut tokens = Vec::new();
        if let Some(groups) = &self.groups {
            tokens.extend(code("group =", span));
            tokens.extend([string(groups, span), punct(',', span)]);
        }
        match self.phase {
            Some(Phase::Yes) => tokens.extend(code("phase = true", span)),
            Some(Phase::Numbered) => tokens.extend(code("phase = numbered", span)),
            Some(Phase::No) | None => {}
        }
        tokens
    }
}

fn groups(value: &[TokenTree], keyword: Span) -> Result<String, Error> {
    const USAGE: &str = "expected group names, as in `group = IO` or `group = IO | \"my-group\"`";
    let mut names = Vec::new();
    for alternative in value.split(|token| is_punct(token, '|')) {
        let [token] = alternative else {
            return Err(Error::new(alternative.get(1).map_or(keyword, TokenTree::span), USAGE));
        };
        let text = word(token).or_else(|| string_contents(token));
        let text = text.ok_or_else(|| Error::new(token.span(), USAGE))?;
        for name in text.trim_start_matches("r#").split('|').map(str::trim) {
            if name.is_empty()
                || name.contains(['+', ',', '"', '\\'])
                || name.contains(char::is_control)
            {
                let rule = "a group's name cannot be empty or hold `+`, `,`, quotes or escapes";
                return Err(Error::new(token.span(), rule));
            }
            names.push(name.to_owned());
        }
    }
    Ok(names.join("|"))
}

fn name(value: &[TokenTree], keyword: Span) -> Result<TokenTree, Error> {
    let is_name = |text: String| !text.is_empty() && !text.starts_with(' ');
    match value {
        [token] if string_contents(token).is_some_and(is_name) => Ok(token.clone()),
        _ => Err(Error::new(
            value.first().map_or(keyword, TokenTree::span),
            "expected a string that is not empty and starts with no space, as in `name = \"save\"`",
        )),
    }
}

fn phase(value: &[TokenTree], keyword: Span) -> Result<Phase, Error> {
    match value.first().filter(|_| value.len() == 1).and_then(word).as_deref() {
        Some("false") => Ok(Phase::No),
        Some("true") => Ok(Phase::Yes),
        Some("numbered") => Ok(Phase::Numbered),
        _ => Err(Error::new(
            value.first().map_or(keyword, TokenTree::span),
            "expected `phase = true`, `phase = numbered` or `phase = false`",
        )),
    }
}

/// The text between the quotes of a plain or raw string literal. Escapes are left as written.
fn string_contents(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    let text = literal.to_string();
    let quoted = text.strip_prefix('r').unwrap_or(&text).trim_matches('#');
    Some(quoted.strip_prefix('"')?.strip_suffix('"')?.to_owned())
}
