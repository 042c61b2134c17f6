//! Calls that hand work to another thread or task, told by their names and shapes.

use std::ops::Range;

use syn::Expr;

use super::{Callee, bytes_of};

/// An expression that should carry its launcher's path with it.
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
        Expr::MethodCall(_) if starts_parallel_iterator(name) => {
            return vec![Launch { kind: Launched::ParallelIterator, bytes: bytes_of(call) }];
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
        "scope" | "scope_fifo" => qualifier == Some("rayon"),
        _ => false,
    };
    let launch = |argument: &Expr| {
        let kind = match argument {
            Expr::Closure(closure) if closure.inputs.is_empty() => Launched::Closure,
            Expr::Closure(closure) if closure.inputs.len() == 1 => Launched::ScopedClosure,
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

fn starts_parallel_iterator(name: &str) -> bool {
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
    name == "into_par_iter" || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
