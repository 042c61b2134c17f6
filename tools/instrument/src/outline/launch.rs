//! Finds calls that hand work to another thread or task, judging by their names and arguments.

use std::ops::Range;

use syn::Expr;

use super::{Callee, bytes_of};

/// An expression whose work runs elsewhere, and should be recorded under the call path that
/// launched it.
#[derive(Debug)]
pub struct Launch {
    pub kind: Launched,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launched {
    /// A closure or function that takes no argument.
    Closure,
    /// A closure that takes its scope as an argument.
    ScopedClosure,
    Future,
    ParallelIterator,
    /// The path `rayon::join` or `rayon::spawn`, which is replaced by the adapter's version.
    RayonFunction,
}

/// The modules whose `spawn` takes a future.
const EXECUTORS: [&str; 5] = ["tokio", "task", "smol", "async_std", "rt"];

pub fn find(call: &Expr, callee: &Callee) -> Vec<Launch> {
    let name = callee.name();
    let qualifier = match callee {
        Callee::Path { qualifier, .. } => qualifier.as_deref(),
        Callee::Method { .. } => None,
    };
    let arguments = match call {
        // Wrap a parallel iterator only where a method is called on it directly. One that is stored
        // or returned may have its type written out, and wrapping would change that type.
        Expr::MethodCall(call) if starts_parallel_iterator(&call.receiver) => {
            return vec![Launch {
                kind: Launched::ParallelIterator,
                bytes: bytes_of(&call.receiver),
            }];
        }
        Expr::Call(call) if matches!(name, "join" | "spawn") && starts_with_rayon(&call.func) => {
            return vec![Launch { kind: Launched::RayonFunction, bytes: bytes_of(&call.func) }];
        }
        Expr::MethodCall(call) => &call.args,
        Expr::Call(call) => &call.args,
        _ => return Vec::new(),
    };
    let launches = match name {
        "spawn" | "spawn_local" | "spawn_blocking" | "spawn_fifo" | "spawn_scoped" => true,
        "install" => matches!(callee, Callee::Method { .. }),
        "join" => {
            matches!(callee, Callee::Path { .. })
                && arguments.iter().all(|a| matches!(a, Expr::Closure(_)))
        }
        "scope" => qualifier == Some("rayon"),
        _ => false,
    };
    let launch = |argument: &Expr| {
        let kind = match argument {
            Expr::Closure(closure) if closure.inputs.is_empty() => Launched::Closure,
            Expr::Closure(closure)
                if closure.inputs.len() == 1 && matches!(name, "scope" | "spawn") =>
            {
                Launched::ScopedClosure
            }
            Expr::Async(_) => Launched::Future,
            Expr::Closure(_) => return None,
            _ if name == "spawn_blocking" || matches!(qualifier, Some("thread" | "rayon")) => {
                Launched::Closure
            }
            _ if EXECUTORS.contains(&qualifier?) => Launched::Future,
            _ => return None,
        };
        Some(Launch { kind, bytes: bytes_of(argument) })
    };
    arguments.iter().filter(|_| launches).filter_map(launch).collect()
}

fn starts_with_rayon(function: &Expr) -> bool {
    let Expr::Path(syn::ExprPath { path, .. }) = function else { return false };
    path.leading_colon.is_none() && path.segments.len() == 2 && path.segments[0].ident == "rayon"
}

fn starts_parallel_iterator(receiver: &Expr) -> bool {
    const PREFIXES: [&str; 8] = [
        "par_iter",
        "par_chunk",
        "par_rchunks",
        "par_windows",
        "par_split",
        "par_bridge",
        "par_drain",
        "par_lines",
    ];
    let Expr::MethodCall(call) = receiver else { return false };
    let name = call.method.to_string();
    name == "into_par_iter" || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
