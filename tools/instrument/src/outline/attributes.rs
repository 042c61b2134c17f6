//! What attributes say about an item.

use syn::punctuated::Punctuated;
use syn::{AttrStyle, Attribute, Expr, ExprLit, Lit, Meta, Token};

use super::{holds_word, last_name};

/// What `#[inline]` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inline {
    #[default]
    Unspecified,
    Asked,
    Never,
}

/// What the user's own `tau_profile` attributes say.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ByHand {
    #[default]
    Unspecified,
    Timed,
    /// Timed only if the condition of a `cfg_attr` holds.
    MaybeTimed,
    Skipped,
}

/// Calls `visit` with each attribute, and whether it is under a `cfg_attr`.
fn each(attributes: &[Attribute], visit: &mut dyn FnMut(&Meta, bool)) {
    fn unfold(meta: &Meta, conditional: bool, visit: &mut dyn FnMut(&Meta, bool)) {
        if meta.path().is_ident("cfg_attr") {
            arguments(meta).iter().skip(1).for_each(|inner| unfold(inner, true, visit));
        } else {
            visit(meta, conditional);
        }
    }
    attributes.iter().for_each(|attribute| unfold(&attribute.meta, false, visit));
}

fn arguments(meta: &Meta) -> Punctuated<Meta, Token![,]> {
    let list = meta.require_list();
    list.and_then(|list| list.parse_args_with(Punctuated::parse_terminated)).unwrap_or_default()
}

fn has_argument(meta: &Meta, word: &str) -> bool {
    matches!(meta, Meta::List(list) if holds_word(&list.tokens, word))
}

/// Whether an attribute has this name, also inside `unsafe(..)`.
pub fn mention(attributes: &[Attribute], name: &str) -> bool {
    let mut found = false;
    each(attributes, &mut |meta, _| {
        found |= meta.path().is_ident(name)
            || meta.path().is_ident("unsafe") && has_argument(meta, name);
    });
    found
}

/// Whether the item is a test or a benchmark.
pub fn is_harnessed(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| matches!(&*last_name(attribute.path()), "test" | "bench"))
}

/// Finds the attribute that turns an `async fn` into a function that blocks on its body, as
/// `#[tokio::main]` does. An async `main` must have such an attribute, so there the first one is
/// taken, whatever its name.
pub fn executor(attributes: &[Attribute], is_main: bool) -> Option<&Attribute> {
    let blocks = |attribute: &&Attribute| {
        let mut found = is_main;
        each(std::slice::from_ref(attribute), &mut |meta, _| {
            let name = last_name(meta.path());
            found |= matches!(name.rsplit('_').next(), Some("main" | "test" | "bench"));
        });
        found
    };
    attributes.iter().filter(|attribute| matches!(attribute.style, AttrStyle::Outer)).find(blocks)
}

/// Whether the item is a test, or exists only in test builds.
pub fn is_test(attributes: &[Attribute]) -> bool {
    fn needs_test(condition: &Meta) -> bool {
        let path = condition.path();
        path.is_ident("test") || path.is_ident("all") && arguments(condition).iter().any(needs_test)
    }
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    is_harnessed(attributes) || conditions.any(|cfg| arguments(&cfg.meta).iter().any(needs_test))
}

pub fn inline(attributes: &[Attribute]) -> Inline {
    let mut found = Inline::Unspecified;
    each(attributes, &mut |meta, _| {
        if meta.path().is_ident("inline") {
            found = if has_argument(meta, "never") { Inline::Never } else { Inline::Asked };
        }
    });
    found
}

/// What the user's `tau_profile` attributes say about an item. If it has none, it inherits `outer`
/// from the items around it.
pub fn by_hand(attributes: &[Attribute], outer: ByHand) -> ByHand {
    let mut found = outer;
    each(attributes, &mut |meta, conditional| {
        if last_name(meta.path()) == "tau_profile" {
            found = match (has_argument(meta, "skip"), conditional) {
                (true, _) => ByHand::Skipped,
                (false, true) => ByHand::MaybeTimed,
                (false, false) => ByHand::Timed,
            };
        }
    });
    found
}

/// The values of `#[path = ".."]`.
pub fn paths(attributes: &[Attribute]) -> Vec<String> {
    let mut found = Vec::new();
    each(attributes, &mut |meta, _| {
        if let Meta::NameValue(pair) = meta
            && pair.path.is_ident("path")
            && let Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) = &pair.value
        {
            found.push(path.value());
        }
    });
    found
}

/// The traits in `#[derive(..)]`.
pub fn derived(attributes: &[Attribute]) -> Vec<String> {
    let mut found = Vec::new();
    each(attributes, &mut |meta, _| {
        if meta.path().is_ident("derive") {
            found.extend(arguments(meta).iter().map(|name| last_name(name.path())));
        }
    });
    found
}
