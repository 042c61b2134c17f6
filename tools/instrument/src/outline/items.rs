//! Collects the items of a file.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{AttrStyle, Attribute, Block, FnArg, Generics, Signature, TypeParamBound, Visibility};

use super::attributes::{self, ByHand};
use super::{
    Allocator, Body, Form, Function, Implementation, Module, Outline, Trait, Type, bytes_of,
    last_name, line_of, macros, name_of,
};

pub struct Collector<'a> {
    code: &'a str,
    pub(super) outline: Outline,
    around: Surroundings,
}

/// The context that an item inherits from the items that enclose it.
#[derive(Clone, Default)]
struct Surroundings {
    modules: Vec<String>,
    folders: Vec<String>,
    scope: Vec<String>,
    owner: Option<String>,
    implements: Option<String>,
    is_generic: bool,
    is_test: bool,
    by_hand: ByHand,
}

impl<'a> Collector<'a> {
    pub fn new(code: &'a str) -> Self {
        Self { code, outline: Outline::default(), around: Surroundings::default() }
    }

    pub fn finish(self) -> Outline {
        self.outline
    }

    /// Runs `visit` inside an item, which may change the surroundings further.
    fn inside(&mut self, name: String, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        let outer = self.around.clone();
        self.around.scope.push(name);
        self.around.is_test |= attributes::is_test(attributes);
        self.around.by_hand = attributes::by_hand(attributes, outer.by_hand);
        visit(self);
        self.around = outer;
    }

    fn path_to(&self, name: &syn::Ident) -> Vec<String> {
        [self.around.scope.as_slice(), &[name_of(name)]].concat()
    }

    /// Makes a `Function` from a name and the current context. The other fields have their
    /// defaults.
    pub(super) fn function_named(&self, name: &syn::Ident) -> Function {
        let line = line_of(name.span());
        Function {
            name: name_of(name),
            modules: self.around.modules.clone(),
            scope: self.around.scope.clone(),
            owner: self.around.owner.clone(),
            implements: self.around.implements.clone(),
            line,
            end_line: line,
            is_test: self.around.is_test,
            ..Function::default()
        }
    }

    fn add_function(
        &mut self,
        attrs: &[Attribute],
        vis: &Visibility,
        sig: &Signature,
        block: &Block,
    ) {
        let is_method = matches!(sig.inputs.first(), Some(FnArg::Receiver(_)));
        let takes_impl_trait = |input| self.code[bytes_of(input)].contains("impl ");
        self.outline.functions.push(Function {
            end_line: line_of(block.brace_token.span.close()),
            method_arguments: is_method.then(|| sig.inputs.len() - 1),
            is_generic: self.around.is_generic
                || is_generic(&sig.generics)
                || sig.inputs.iter().any(takes_impl_trait),
            is_async: sig.asyncness.is_some(),
            is_test: self.around.is_test || attributes::is_test(attrs),
            is_entry: self.is_main(sig) || attributes::is_harnessed(attrs),
            inline: attributes::inline(attrs),
            form: self.form(attrs, vis, sig, block),
            body: Body::of(block),
            ..self.function_named(&sig.ident)
        });
        self.inside(name_of(&sig.ident), attrs, |this| {
            let around = &mut this.around;
            (around.owner, around.implements, around.is_generic) = (None, None, false);
            around.by_hand = ByHand::Unspecified;
            this.visit_block(block);
        });
    }

    fn is_main(&self, sig: &Signature) -> bool {
        sig.ident == "main" && self.around.scope.is_empty()
    }

    fn form(&self, attrs: &[Attribute], vis: &Visibility, sig: &Signature, block: &Block) -> Form {
        let is_low_level = self.around.implements.as_deref() == Some("GlobalAlloc")
            || ["naked", "panic_handler"].iter().any(|name| attributes::mention(attrs, name));
        let is_about_futures = sig.asyncness.is_some()
            || self.code[bytes_of(&sig.output)].contains("Future")
            || ends_in_future(block);
        let is_private = matches!(vis, Visibility::Inherited);
        let start = || if is_private { bytes_of(sig).start } else { bytes_of(vis).start };
        match attributes::by_hand(attrs, self.around.by_hand) {
            _ if sig.constness.is_some() => Form::Const,
            ByHand::Skipped => Form::SkippedByHand,
            ByHand::Timed => Form::TimedByHand(start()),
            _ if is_low_level => Form::LowLevel,
            ByHand::Unspecified if !is_about_futures => {
                let inner = attrs.iter().rfind(|attr| matches!(attr.style, AttrStyle::Inner(_)));
                let before = inner.map(|attribute| attribute.bracket_token.span.close());
                let end = before.unwrap_or(block.brace_token.span.open()).byte_range().end;
                Form::Statement(self.past_comment(inner, end))
            }
            // Put our attribute before one such as `#[tokio::main]`. After it, ours would time the
            // blocking wrapper, and count the time spent waiting as work.
            ByHand::Unspecified if sig.asyncness.is_some() => {
                let executor = attributes::executor(attrs, self.is_main(sig));
                Form::Attribute(executor.map_or_else(start, |it| bytes_of(it).start))
            }
            _ => Form::Attribute(start()),
        }
    }

    /// Returns `end`, or the start of the next line if `attribute` is a `//!` comment. Text
    /// inserted on that line would become part of the comment.
    fn past_comment(&self, attribute: Option<&Attribute>, end: usize) -> usize {
        let start = attribute.map(|attribute| attribute.pound_token.span.byte_range().start);
        if start.is_some_and(|start| self.code[start..].starts_with("//")) {
            self.code[end..].find('\n').map_or(end, |offset| end + offset + 1)
        } else {
            end
        }
    }

    fn add_type(&mut self, kind: &'static str, name: &syn::Ident, attributes: &[Attribute]) {
        let line = line_of(name.span());
        self.outline.types.push(Type { path: self.path_to(name), kind, line });
        let derived = attributes::derived(attributes).into_iter();
        let implementation = |of_trait| Implementation { of_trait, for_type: name_of(name), line };
        self.outline.implementations.extend(derived.map(implementation));
    }

    pub(super) fn add_module(&mut self, name: &syn::Ident, attributes: &[Attribute]) {
        self.outline.modules.push(Module {
            name: name_of(name),
            modules: self.around.modules.clone(),
            folders: self.around.folders.clone(),
            paths: attributes::paths(attributes),
            is_test: self.around.is_test || attributes::is_test(attributes),
        });
    }

    fn allocator(&self, item: &syn::ItemStatic) -> Option<Allocator> {
        let is_it =
            |it: &&Attribute| attributes::mention(std::slice::from_ref(it), "global_allocator");
        let attribute = item.attrs.iter().find(is_it)?;
        let kept = item.attrs.iter().filter(|it| is_it(it) || it.path().is_ident("cfg"));
        matches!(item.mutability, syn::StaticMutability::None).then(|| Allocator {
            name: item.ident.to_string(),
            of_type: self.text_of(&item.ty),
            attribute: bytes_of(attribute),
            attributes: kept.map(|it| self.text_of(it)).collect(),
            end: bytes_of(item).end,
        })
    }

    /// Some code as it is written, on one line.
    fn text_of(&self, written: &impl Spanned) -> String {
        self.code[bytes_of(written)].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn owner_name(&self, written: &syn::Type) -> String {
        match written {
            syn::Type::Path(path) => last_name(&path.path),
            syn::Type::Reference(reference) => self.owner_name(&reference.elem),
            other => self.text_of(other),
        }
    }
}

impl<'ast> Visit<'ast> for Collector<'_> {
    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.add_function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        self.add_function(&item.attrs, &item.vis, &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &'ast syn::TraitItemFn) {
        if let Some(block) = &item.default {
            self.add_function(&item.attrs, &Visibility::Inherited, &item.sig, block);
        }
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        let of_trait = item.trait_.as_ref().map(|(path, _)| path);
        if let Some(path) = of_trait.filter(|_| item.modifiers.polarity.is_none()) {
            self.outline.implementations.push(Implementation {
                of_trait: path_text(path),
                for_type: self.text_of(&item.self_ty),
                line: line_of(item.impl_token.span()),
            });
        }
        let owner = self.owner_name(&item.self_ty);
        self.inside(owner.clone(), &item.attrs, |this| {
            this.around.owner = Some(owner);
            this.around.implements = of_trait.map(last_name);
            this.around.is_generic = is_generic(&item.generics);
            visit::visit_item_impl(this, item);
        });
    }

    fn visit_item_trait(&mut self, item: &'ast syn::ItemTrait) {
        let supertraits = item.supertraits.iter().filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) => Some(path_text(&bound.path)),
            _ => None,
        });
        self.outline.traits.push(Trait {
            path: self.path_to(&item.ident),
            line: line_of(item.ident.span()),
            supertraits: supertraits.collect(),
        });
        self.inside(name_of(&item.ident), &item.attrs, |this| {
            this.around.owner = Some(name_of(&item.ident));
            // A default method is compiled once for each `Self`.
            this.around.is_generic = true;
            visit::visit_item_trait(this, item);
        });
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        if item.content.is_none() {
            return self.add_module(&item.ident, &item.attrs);
        }
        let name = name_of(&item.ident);
        self.inside(name.clone(), &item.attrs, |this| {
            this.around.folders.push(attributes::paths(&item.attrs).pop().unwrap_or(name.clone()));
            this.around.modules.push(name);
            visit::visit_item_mod(this, item);
        });
    }

    fn visit_item(&mut self, item: &'ast syn::Item) {
        match item {
            syn::Item::Struct(item) => self.add_type("struct", &item.ident, &item.attrs),
            syn::Item::Enum(item) => self.add_type("enum", &item.ident, &item.attrs),
            syn::Item::Union(item) => self.add_type("union", &item.ident, &item.attrs),
            syn::Item::Type(item) => self.add_type("alias", &item.ident, &[]),
            syn::Item::Static(item) => self.outline.allocators.extend(self.allocator(item)),
            syn::Item::Macro(item) => self.outline.macros.extend(macros::defined_by(item)),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.read_macro(call);
    }
}

fn is_generic(generics: &Generics) -> bool {
    generics.params.iter().any(|parameter| !matches!(parameter, syn::GenericParam::Lifetime(_)))
}

fn path_text(path: &syn::Path) -> String {
    path.segments.iter().map(|segment| name_of(&segment.ident)).collect::<Vec<_>>().join("::")
}

/// Whether the block's value is an `async` block, perhaps boxed.
fn ends_in_future(block: &Block) -> bool {
    let Some(syn::Stmt::Expr(value, None)) = block.stmts.last() else { return false };
    let inner = match value {
        syn::Expr::Call(call) => call.args.first(),
        syn::Expr::MethodCall(call) => Some(&*call.receiver),
        other => Some(other),
    };
    matches!(inner, Some(syn::Expr::Async(_)))
}
