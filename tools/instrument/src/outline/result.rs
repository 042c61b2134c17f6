//! Finds the functions whose result the compiler could compute after their probe has ended.
//!
//! Once such a function is inlined, its arithmetic and its loads move to where the caller first needs the value.

use std::ops::Range;

use syn::{Block, Expr, ReturnType, Stmt, Type};

use super::{bytes_of, last_name};

/// Holding the first four or a `Result` in registers slows programs by 2%, so their work can still move to a caller
/// that does not branch on them at once. The others are made by calls, which do not move.
const NOT_HELD: [&str; 10] =
    ["bool", "Option", "Ordering", "Poll", "String", "Vec", "Box", "Rc", "Arc", "Cow"];

/// A body that ends in such a value.
#[derive(Debug)]
pub struct PlainResult {
    /// The return type, on one line.
    pub of_type: String,
    pub statements: Range<usize>,
    /// Where the body's closing brace is.
    pub close: usize,
}

impl PlainResult {
    pub(super) fn of(output: &ReturnType, block: &Block, code: &str) -> Option<Self> {
        let ReturnType::Type(_, of_type) = output else { return None };
        let Stmt::Expr(last, None) = block.stmts.last()? else { return None };
        // What follows these would be reported as unreachable.
        let may_not_end = matches!(last, Expr::Return(_) | Expr::Loop(_) | Expr::Macro(_));
        let text = &code[bytes_of(of_type)];
        let is_plain = !may_not_end && is_plain(of_type) && !text.contains(['&', '\'', '/', '!']);
        (is_plain && !text.split(|it: char| !it.is_alphabetic()).any(|it| it == "impl")).then(
            || Self {
                of_type: text.split_whitespace().collect::<Vec<_>>().join(" "),
                statements: bytes_of(&block.stmts[0]).start..bytes_of(last).end,
                close: block.brace_token.span.close().byte_range().start,
            },
        )
    }
}

/// Whether it may consist of a few numbers.
fn is_plain(of_type: &Type) -> bool {
    match of_type {
        Type::Path(path) => {
            let name = last_name(&path.path);
            !NOT_HELD.contains(&&*name) && !name.ends_with("Result")
        }
        Type::Tuple(tuple) => tuple.elems.iter().any(is_plain),
        Type::Array(array) => is_plain(&array.elem),
        _ => false,
    }
}
