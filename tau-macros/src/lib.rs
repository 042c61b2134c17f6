//! The `tau_profile` attribute of TAU for Rust. Use it through the `tau-profiler` crate.
//!
//! The attribute expands to the same code whether or not profiling is compiled in. That code calls
//! hidden macros of the runtime, and only those differ. Function bodies are never parsed, so
//! editors keep working on unfinished code, and errors point to where the user wrote them.

mod async_fn;
mod container;
mod function;
mod item;
mod manifest;
mod runtime;
mod settings;
mod tokens;

use proc_macro::TokenStream;

use item::{Item, Kind};
use settings::Settings;
use tokens::Error;

/// Times a function, or every function of an `impl`, a trait or an inline module.
///
/// | Keyword | Meaning |
/// |---|---|
/// | `group = IO`, `group = IO \| Checkpoint` | The groups that select it. With none it runs under every selection. |
/// | `name = "save"` | The name of its row, in place of the function's path. |
/// | `phase = true`, `phase = numbered` | Splits the profile of everything below it, once or for each call. |
/// | `skip` | Leaves it out of an enclosing attribute. |
///
/// An inner attribute overrides the keywords that it names. Each instantiation of a generic
/// function gets a row, and an `async fn` is timed poll by poll.
#[proc_macro_attribute]
pub fn tau_profile(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let mut item = Item::new(input);
    let further = item.take_profile_attributes();
    // Emit the item even after an error, so that the code that uses it does not fail too.
    expand(arguments, further, &item)
        .unwrap_or_else(|error| error.into_tokens().into_iter().chain(item.to_tokens()).collect())
}

/// `further` holds the arguments of the item's other `tau_profile` attributes, such as the one that
/// an enclosing item has copied to it. They are all merged here, so that the function gets only one
/// probe.
fn expand(
    arguments: TokenStream,
    further: Vec<TokenStream>,
    item: &Item,
) -> Result<TokenStream, Error> {
    let mut settings = Settings::parse(arguments)?;
    for arguments in further {
        settings = settings.or(Settings::parse(arguments)?);
    }
    match item.kind() {
        Kind::Other => Err(Error::at_attribute(
            "`tau_profile` goes on a function, an `impl`, a trait or an inline module",
        )),
        _ if settings.skip => Ok(item.to_tokens()),
        Kind::Function => function::instrument(item, &settings),
        Kind::Container => container::copy_to_members(item, &settings),
    }
}
