//! Finds where a program includes Rust source as text. It must get the text without our timers.

use proc_macro2::{TokenStream, TokenTree};

use super::{Include, holds_word, is_punct, is_word};

/// Macros that never include a file as text. To them a file's name is just a string, or, for
/// `include!`, the name of code.
const NOT_INCLUDING_TEXT: [&str; 12] = [
    "assert",
    "debug_assert",
    "concat",
    "eprint",
    "format",
    "include",
    "matches",
    "panic",
    "print",
    "stringify",
    "vec",
    "write",
];

/// Finds the files that a call of the macro `name`, or a macro in its input, may include.
pub fn find(name: &str, input: &TokenStream) -> Vec<Include> {
    let mut found = Vec::new();
    search(name, input, name == "macro_rules", &mut found);
    found
}

/// Adds the includes in `input` to `found`. Inside a macro's definition, a path is relative to the
/// file that uses the macro, so such a path is not marked for rewriting.
fn search(name: &str, input: &TokenStream, is_definition: bool, found: &mut Vec<Include>) {
    let tokens: Vec<_> = input.clone().into_iter().collect();
    if matches!(name, "include_str" | "include_bytes") {
        return found.extend(include_of(input, &tokens, is_definition));
    }
    if !name.is_empty() && !NOT_INCLUDING_TEXT.iter().any(|known| name.starts_with(known)) {
        // Any other macro may hand a file's name on to `include_str!`.
        let paths = tokens
            .iter()
            .filter_map(string_of)
            .filter(|text| text.ends_with(".rs") && !text.contains('*'));
        found.extend(paths.map(|path| Include { path: Some(path), literal: None }));
    }
    for (index, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let (name, defines) = match &tokens[..index] {
                [.., rules, _, _] if is_word(rules, "macro_rules") => (String::new(), true),
                [.., name, bang] if is_punct(bang, '!') => (name.to_string(), false),
                _ => (String::new(), false),
            };
            search(&name, &group.stream(), is_definition || defines, found);
        }
    }
}

fn include_of(input: &TokenStream, tokens: &[TokenTree], is_definition: bool) -> Option<Include> {
    if let Some(path) = string_of(tokens.first()?) {
        let literal = (!is_definition).then(|| tokens[0].span().byte_range());
        return Some(Include { path: Some(path), literal });
    }
    // A path that starts with a variable such as `OUT_DIR` is absolute, and so leads to a real file.
    if holds_word(input, "env") {
        return None;
    }
    if holds_word(input, "file") && !input.to_string().contains('$') {
        return Some(Include { path: None, literal: None });
    }
    let Some(TokenTree::Group(pieces)) = tokens.last() else { return None };
    let pieces = pieces.stream().into_iter().filter(|token| !is_punct(token, ','));
    let pattern: String =
        pieces.map(|piece| string_of(&piece).unwrap_or_else(|| "*".into())).collect();
    pattern.ends_with(".rs").then_some(Include { path: Some(pattern), literal: None })
}

fn string_of(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    match syn::Lit::new(literal.clone()) {
        syn::Lit::Str(text) => Some(text.value()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::outline::Outline;

    #[test]
    fn each_way_to_include_source_is_found() {
        for (code, expected) in [
            (r#"println!("{}", include_str!("a.rs"));"#, Some((Some("a.rs"), true))),
            (r#"macro_rules! m { () => { include_bytes!("a.rs") } }"#, Some((Some("a.rs"), false))),
            (r#"m!(include_str!(concat!("in/", $n, ".rs")));"#, Some((Some("in/**.rs"), false))),
            (r#"include_str!(concat!("../", file!()));"#, Some((None, false))),
            (r#"show_source!(first, "a.rs");"#, Some((Some("a.rs"), false))),
            (r#"include_str!(concat!(env!("OUT_DIR"), "/a.rs"));"#, None),
            (r#"glob!("*.rs", check);"#, None),
            (r#"assert_eq!(file!(), "a.rs");"#, None),
            (r#"cfg_if! { if #[cfg(a)] { #[path = "a.rs"] mod a; } }"#, None),
        ] {
            let includes = Outline::parse(&format!("fn f() {{ {code} }}")).unwrap().includes;
            let found = includes.iter().map(|it| (it.path.as_deref(), it.literal.is_some()));
            assert!(found.eq(expected), "{code}: {includes:?}");
        }
    }
}
