//! Finds what looks like a secret in a text, without allocating.

use std::ops::Range;

use super::HIDDEN;

/// A name that contains one of these is a secret's.
const PARTS: [&str; 8] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "credential",
    "apikey",
    "accesskey",
    "privatekey",
];
/// So is a name whose last word is one of these.
const LAST_WORDS: [&str; 10] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "creds",
    "jwt",
    "otp",
    "passcode",
    "psk",
    "signature",
];
/// These last words have other meanings too, so alone they count only as an option or before `=`.
const AMBIGUOUS_LAST_WORDS: [&str; 7] = ["key", "pass", "pat", "pin", "pw", "pwd", "sig"];
/// A name with one of these last words is about a secret and does not hold it: `--password-file`.
const ABOUT_A_SECRET: [&str; 7] = ["dir", "env", "file", "length", "name", "path", "stdin"];
/// A word before the last that shows a harmless meaning: `--sort-key`, `--no-auth`.
const HARMLESS_QUALIFIERS: [&str; 6] = ["ask", "cache", "no", "per", "primary", "sort"];

/// How much of a URL is searched for the end of its password.
const MAX_USER_INFO: usize = 8192;

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// Whether `text` could be the name of an option or a variable.
pub fn is_name(text: &str) -> bool {
    text.bytes().all(is_name_byte)
}

/// Splits the last word off a name such as `db_pass`, `--api-key` or `accessToken`.
fn split_last_word(name: &str) -> (&str, &str) {
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let bytes = name.as_bytes();
    let starts_word = |&at: &usize| {
        let before = bytes[at - 1];
        !before.is_ascii_alphabetic()
            || before.is_ascii_lowercase() && bytes[at].is_ascii_uppercase()
    };
    name.split_at((1..bytes.len()).rev().find(starts_word).unwrap_or(0))
}

/// `is_option` says that the name is that of an option, or stands before `=`.
pub fn is_secret_name(name: &str, is_option: bool) -> bool {
    let is_among = |word: &str, list: &[&str]| list.iter().any(|it| it.eq_ignore_ascii_case(word));
    let (rest, last) = split_last_word(name);
    let qualifier = split_last_word(rest).1;
    if is_among(last, &ABOUT_A_SECRET) || is_among(qualifier, &HARMLESS_QUALIFIERS) {
        return false;
    }
    let parts = |part: &str| name.as_bytes().windows(part.len());
    PARTS.iter().any(|part| parts(part).any(|it| it.eq_ignore_ascii_case(part.as_bytes())))
        || last[last.len().saturating_sub("token".len())..].eq_ignore_ascii_case("token")
        || is_among(last, &LAST_WORDS)
        || is_among(last, &AMBIGUOUS_LAST_WORDS) && (is_option || !qualifier.is_empty())
}

/// Whether an option's value may be `user:password`, as with curl's.
pub fn is_user_option(name: &str) -> bool {
    name == "-u" || name.starts_with("--") && name.ends_with("-user")
}

/// Where the first secret in `text` is.
pub fn first_secret(text: &str) -> Option<Range<usize>> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    loop {
        let start = end + bytes[end..].iter().position(|&byte| is_name_byte(byte))?;
        end = start + bytes[start..].iter().take_while(|&&byte| is_name_byte(byte)).count();
        let (name, rest) = (&text[start..end], &text[end..]);
        let is_in_query = text[..start].ends_with(['?', '&', '#']);
        let found = in_url(name, rest)
            .or_else(|| after_secret_name(name, rest, is_in_query))
            .or_else(|| after_user(name, rest));
        if let Some(secret) = found.filter(|secret| !secret.is_empty()) {
            return Some(end + secret.start..end + secret.end);
        }
    }
}

/// The start of `text`, up to a blank or a quote.
fn first_word(text: &str) -> &str {
    let ends = |&(at, c): &(usize, char)| at > MAX_USER_INFO || c.is_whitespace() || c == '"';
    &text[..text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)]
}

/// The password in `://user:password@host`, or the token in `https://token@host`. People do not
/// always escape `@` and `/` in a password, so it runs to the last `@`.
fn in_url(scheme: &str, rest: &str) -> Option<Range<usize>> {
    let start = "://".len();
    let url = first_word(rest.strip_prefix("://")?).split("://").next()?;
    let user_info = &url[..url.rfind('@')?];
    let before_path = user_info.split('/').next()?;
    let has_path = before_path != user_info;
    match before_path.split_once(':') {
        Some((_, port)) if has_path && port.parse::<u16>().is_ok() => None,
        Some((user, _)) => Some(start + user.len() + 1..start + user_info.len()),
        None => (scheme.contains("http") && !has_path).then_some(start..start + user_info.len()),
    }
}

/// The password in `-u user:password`, and in `user:password@tcp(host)`, as Go's drivers write it.
fn after_user(name: &str, rest: &str) -> Option<Range<usize>> {
    if is_user_option(name) {
        let login = first_word(rest.strip_prefix([' ', '='])?);
        return Some(login.find(':')? + 2..login.len() + 1);
    }
    let after_colon = rest.strip_prefix(':').filter(|after| !after.starts_with([':', '/']))?;
    Some(1..1 + first_word(after_colon).rfind("@tcp(")?)
}

/// The value in `name=value`, `"name": "value"`, `--name value` or `Bearer value`.
fn after_secret_name(name: &str, rest: &str, is_in_query: bool) -> Option<Range<usize>> {
    const QUOTES: [char; 2] = ['"', '\''];
    let separator = rest.trim_start_matches(QUOTES).trim_start_matches(' ');
    let is_option = name.starts_with('-') || name == "Bearer";
    let (value, is_option) = match separator.as_bytes() {
        [b':', b':' | b'/', ..] => return None,
        [b':', ..] => (separator[1..].trim_start_matches(' '), is_option),
        [b'=', ..] => (&separator[1..], true),
        _ if is_option && !rest.starts_with(" --") => (rest.strip_prefix(' ')?, true),
        _ => return None,
    };
    if !is_secret_name(name, is_option) {
        return None;
    }
    let quote = value.chars().next().filter(|c| QUOTES.contains(c));
    let value = &value[usize::from(quote.is_some())..];
    let length = match quote {
        Some(quote) => {
            let is_unescaped = |&at: &usize| !value[..at].ends_with('\\');
            value.match_indices(quote).map(|(at, _)| at).find(is_unescaped)
        }
        None if is_in_query => value.find(['&', ' ']),
        None if value.split(' ').next() == Some(HIDDEN) => Some(HIDDEN.len()),
        // A secret may contain spaces, so all is hidden up to the next option.
        None => value.find(" -"),
    };
    let start = rest.len() - value.len();
    Some(start..start + length.unwrap_or(value.len()))
}
