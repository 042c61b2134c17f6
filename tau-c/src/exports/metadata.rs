//! Facts for the profile. A structured one is kept as JSON text.

use std::ffi::c_int;
use std::fmt::{self, Display};
use std::sync::Mutex;

use tau::__private::adapter::with_text;

use crate::contexts;
use crate::panics::contained;
use crate::text::Text;

/// TAU's macros never free one, and neither do these.
type Value = Option<&'static Json>;

enum Json {
    /// A number, `true`, `false` or `null`.
    Word(String),
    Text(String),
    /// An object or an array. The keys of an array are its indexes.
    List {
        is_object: bool,
        items: Mutex<Vec<(String, String)>>,
    },
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\0'..' ' => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

impl Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Text(text) => f.write_str(&quoted(text)),
            Self::List { is_object, items } => {
                let item = |(key, it): &(String, String)| {
                    if *is_object { format!("{}: {it}", quoted(key)) } else { it.clone() }
                };
                let items = items
                    .lock()
                    .or(Err(fmt::Error))?
                    .iter()
                    .map(item)
                    .collect::<Vec<_>>()
                    .join(", ");
                if *is_object { write!(f, "{{{items}}}") } else { write!(f, "[{items}]") }
            }
        }
    }
}

fn keep(make: impl FnOnce() -> Json) -> Value {
    contained(|| &*Box::leak(Box::new(make())))
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_json_word(word: Text) -> Value {
    keep(|| Json::Word(word.text().into()))
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_json_text(text: Text) -> Value {
    keep(|| Json::Text(text.text().into()))
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_json_integer(number: i64) -> Value {
    keep(|| Json::Word(number.to_string()))
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_json_number(number: f64) -> Value {
    keep(|| Json::Word(if number.is_finite() { number.to_string() } else { "null".into() }))
}

/// An array of nulls, or with a negative length an object.
#[unsafe(no_mangle)]
extern "C" fn tau_c_json_list(length: c_int) -> Value {
    let nulls = (0..length).map(|index| (index.to_string(), "null".to_owned()));
    keep(|| Json::List { is_object: length < 0, items: Mutex::new(nulls.collect()) })
}

/// Puts in a copy of `value`, under `key` in an object or at `index` in an array.
#[unsafe(no_mangle)]
extern "C" fn tau_c_json_put(list: Value, key: Text, index: c_int, value: Value) {
    contained(|| {
        let (Json::List { is_object, items }, value) = (list?, value?.to_string()) else {
            return None;
        };
        let (key, mut items) =
            (if *is_object { key.text().into() } else { index.to_string() }, items.lock().ok()?);
        match items.iter_mut().find(|item| item.0 == key) {
            Some(item) => item.1 = value,
            None => items.push((key, value)),
        }
        Some(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_json_metadata(key: Text, value: Value) {
    contained(|| match value {
        Some(Json::Text(text)) => tau::metadata(&key.name(), text),
        Some(other) => tau::metadata(&key.name(), other),
        None => {}
    });
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_metadata(key: Text, value: Text) {
    contained(|| tau::metadata(&key.name(), value.text()));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_context_metadata(key: Text, value: Text) {
    contained(|| match contexts::path() {
        Some(path) => with_text(format_args!("{path} : {}", key.name()), |key| {
            tau::metadata(key, value.text())
        }),
        None => tau_c_metadata(key, value),
    });
}
