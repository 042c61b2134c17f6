//! What a function's body does, as far as its syntax tells.

use std::ops::Range;

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Token};

use super::{Launch, bytes_of, holds_loop, holds_word, last_name, launch, line_of, name_of};

#[derive(Debug, Default)]
pub struct Body {
    /// The number of expressions in it.
    pub size: u32,
    pub has_loop: bool,
    pub calls: Vec<Call>,
    /// The names of the macros that it uses, other than to make an error.
    pub macros: Vec<String>,
    /// Its outermost loops that a timer can enclose.
    pub loops: Vec<Statement>,
    /// Its uses of a macro called `scope!`.
    pub scopes: Vec<Statement>,
    pub launches: Vec<Launch>,
}

#[derive(Debug)]
pub struct Call {
    pub callee: Callee,
    /// Whether it only builds an error or a panic message, and so rarely runs.
    pub is_for_error: bool,
}

/// What a call names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// `name(..)` or `qualifier::name(..)`.
    Path { qualifier: Option<String>, name: String },
    /// `value.name(..)`.
    Method { on_self: bool, name: String, arguments: usize },
}

impl Callee {
    pub fn name(&self) -> &str {
        let (Self::Path { name, .. } | Self::Method { name, .. }) = self;
        name
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub bytes: Range<usize>,
    pub line: u32,
}

impl Body {
    pub(super) fn of(block: &Block) -> Self {
        let mut reader = Reader::default();
        reader.visit_block(block);
        reader.body
    }
}

#[derive(Default)]
struct Reader {
    body: Body,
    /// Above zero in a macro's input or a constant, where no text may be inserted.
    no_insertions: u32,
    awaits: u32,
    is_for_error: bool,
}

/// Macros that evaluate most of their input only on an error, or when debug logging is on.
pub(super) const ERROR_MACROS: [&str; 9] =
    ["panic", "unreachable", "todo", "unimplemented", "bail", "anyhow", "error", "debug", "trace"];

impl Reader {
    fn without_insertions(&mut self, visit: impl FnOnce(&mut Self)) {
        self.no_insertions += 1;
        visit(self);
        self.no_insertions -= 1;
    }

    fn for_error_if(&mut self, condition: bool, visit: impl FnOnce(&mut Self)) {
        let outer = self.is_for_error;
        self.is_for_error |= condition;
        visit(self);
        self.is_for_error = outer;
    }

    fn read_loop(
        &mut self,
        whole: &Expr,
        label: Option<&syn::Label>,
        keyword: proc_macro2::Span,
        block: &Block,
    ) {
        let (awaits, outer_loops) = (self.awaits, self.body.loops.len());
        self.body.has_loop = true;
        visit::visit_expr(self, whole);
        // A timer cannot stay open across an `await`; the loops inside this one may still get theirs.
        if self.awaits == awaits && self.no_insertions == 0 {
            let start = label.map_or(keyword.byte_range(), bytes_of).start;
            let end = block.brace_token.span.close().byte_range().end;
            self.body.loops.truncate(outer_loops);
            self.body.loops.push(Statement { bytes: start..end, line: line_of(keyword) });
        }
    }

    fn note_call(&mut self, expression: &Expr) {
        let callee = match expression {
            Expr::MethodCall(call) => Callee::Method {
                on_self: matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self")),
                name: name_of(&call.method),
                arguments: call.args.len(),
            },
            Expr::Call(call) => match &*call.func {
                Expr::Path(function) => Callee::Path {
                    qualifier: function.path.segments.iter().nth_back(1).map(|s| name_of(&s.ident)),
                    name: last_name(&function.path),
                },
                _ => Callee::Path { qualifier: None, name: String::new() },
            },
            _ => return,
        };
        if self.no_insertions == 0 {
            self.body.launches.extend(launch::find(expression, &callee));
        }
        self.body.calls.push(Call { callee, is_for_error: self.is_for_error });
    }
}

impl<'ast> Visit<'ast> for Reader {
    /// A nested item has a body of its own.
    fn visit_item(&mut self, _: &'ast syn::Item) {}

    fn visit_type(&mut self, _: &'ast syn::Type) {}

    fn visit_expr(&mut self, expression: &'ast Expr) {
        self.body.size += 1;
        self.note_call(expression);
        match expression {
            Expr::ForLoop(e) => {
                self.read_loop(expression, e.label.as_ref(), e.for_token.span, &e.body)
            }
            Expr::While(e) => {
                self.read_loop(expression, e.label.as_ref(), e.while_token.span, &e.body)
            }
            Expr::Loop(e) => {
                self.read_loop(expression, e.label.as_ref(), e.loop_token.span, &e.body)
            }
            Expr::Const(_) => self.without_insertions(|this| visit::visit_expr(this, expression)),
            Expr::Call(call) => {
                let is_error = matches!(&*call.func, Expr::Path(f) if f.path.is_ident("Err"));
                self.for_error_if(is_error, |this| visit::visit_expr(this, expression));
            }
            _ => {
                self.awaits += u32::from(matches!(expression, Expr::Await(_)));
                visit::visit_expr(self, expression);
            }
        }
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let name = last_name(&call.path);
        let hides_await = name.ends_with("select") || name.ends_with("join");
        self.awaits += u32::from(hides_await || holds_word(&call.tokens, "await"));
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        self.for_error_if(ERROR_MACROS.contains(&&*name), |this| {
            this.body.macros.extend((!this.is_for_error).then_some(name));
            this.without_insertions(|this| match &arguments {
                Ok(all) => all.iter().for_each(|argument| this.visit_expr(argument)),
                Err(_) => match call.parse_body_with(Block::parse_within) {
                    Ok(all) => all.iter().for_each(|statement| this.visit_stmt(statement)),
                    Err(_) => this.body.has_loop |= holds_loop(&call.tokens),
                },
            });
        });
    }

    fn visit_stmt_macro(&mut self, statement: &'ast syn::StmtMacro) {
        let path = &statement.mac.path;
        let is_ours = path.segments.len() == 1 || path.segments[0].ident == "tau";
        if is_ours && last_name(path) == "scope" && self.no_insertions == 0 {
            let line = line_of(path.segments[0].ident.span());
            self.body.scopes.push(Statement { bytes: bytes_of(statement), line });
        }
        visit::visit_stmt_macro(self, statement);
    }
}
