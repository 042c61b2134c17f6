//! The attribute on an `impl`, a trait or an inline module.
//!
//! Such a container only copies its attribute to each member, after the member's own attributes.
//! That way `cfg`, `async_trait` and a member's own `tau_profile` are all expanded first.

use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

use crate::item::{ATTRIBUTE, Item, Kind};
use crate::settings::Settings;
use crate::tokens::{Error, contents, group, punct, split_inner_attributes};
use crate::{function, runtime};

pub fn copy_to_members(container: &Item, settings: &Settings) -> Result<TokenStream, Error> {
    if let Some(name) = &settings.name {
        return Err(Error::new(name.span(), "`name` names one function: put it on that function"));
    }
    let Some(body) = &container.body else {
        return Err(Error::at_attribute("`tau_profile` needs a module that is written inline"));
    };
    let body = contents(body);
    let (inner_attributes, members) = split_inner_attributes(&body);
    let mut tokens = inner_attributes.to_vec();
    for mut member in Item::split(members) {
        if can_be_timed(&member) {
            member.attributes.extend(attribute(settings, member.header[0].span()));
        }
        tokens.extend(member.to_tokens());
    }
    Ok(container.with_body(tokens).to_tokens())
}

fn can_be_timed(member: &Item) -> bool {
    match member.kind() {
        Kind::Function => function::refusal(member).is_none(),
        Kind::Container => member.body.is_some(),
        Kind::Other => false,
    }
}

fn attribute(settings: &Settings, span: Span) -> [TokenTree; 2] {
    let mut tokens = runtime::path(ATTRIBUTE, span);
    tokens.push(group(Delimiter::Parenthesis, settings.inherited(span), span));
    [punct('#', span), group(Delimiter::Bracket, tokens, span)]
}
