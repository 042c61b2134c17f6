//! Inserts timers into a file's text. Nothing is printed back from a syntax tree and no line break
//! is inserted, so every line keeps its number.

#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::outline::{Form, Function, Launch, Launched};
use crate::plan::{Decision, Reason};
use crate::program::{Program, SourceFile};

/// The name under which instrumented crates know the runtime.
pub const RUNTIME_CRATE: &str = "__tau";
/// The same for its adapter for rayon.
pub const RAYON_CRATE: &str = "__tau_rayon";

/// A timed `async fn` uses up twice as much of the compiler's recursion limit, which is 128 by
/// default. So the limit is raised.
const RECURSION_LIMIT: &str = "#![recursion_limit = \"512\"] ";

/// What the rewriting of a file needs to know about the rest of the workspace.
#[derive(Clone, Copy)]
pub struct Context {
    pub has_async: bool,
    pub has_rayon: bool,
}

/// `decisions` are those of the file's functions.
pub fn rewrite(
    program: &Program,
    file: &SourceFile,
    decisions: &[Decision],
    context: Context,
) -> String {
    // The 2015 edition reads a leading `::` as the crate's own root.
    let root = if file.place.is_2015 { "" } else { "::" };
    let mut edits = Edits { insertions: Vec::new(), root, context };
    if file.is_only_a_root() && context.has_async && !file.outline.sets_recursion_limit {
        edits.insert(file.outline.start, RECURSION_LIMIT.to_owned());
    }
    for (function, decision) in file.outline.functions.iter().zip(decisions) {
        edits.instrument(function, decision);
    }
    for include in &file.outline.includes {
        let path = file.included_path(include);
        // A relative path would lead to the rewritten copy, so replace it with the absolute path of
        // the real file.
        if let Some(literal) = include.literal.as_ref().filter(|_| program.has_file(&path)) {
            edits.surround(literal, format!("{path:?}/* "), " */");
        }
    }
    let mut text = edits.apply(&file.text);
    if file.roots.contains(&file.place.path) {
        // This links the runtime even where nothing is timed, and avoids warnings about an unused
        // dependency.
        for name in &[RUNTIME_CRATE, RAYON_CRATE][..=usize::from(context.has_rayon)] {
            text += &match file.place.is_2015 {
                true => format!("\nextern crate {name};\n"),
                false => format!("\nuse ::{name} as _;\n"),
            };
        }
    }
    text
}

struct Edits {
    /// Each is a position, a rank and a text. Those at one position are inserted in order of rank.
    insertions: Vec<(usize, isize, String)>,
    root: &'static str,
    context: Context,
}

impl Edits {
    fn insert(&mut self, position: usize, text: String) {
        self.insertions.push((position, 0, text));
    }

    /// At one position, inner ranges close first and outer ones open first.
    fn surround(&mut self, range: &Range<usize>, before: String, after: &str) {
        let length = range.len() as isize;
        self.insertions.push((range.start, isize::MAX - length, before));
        self.insertions.push((range.end, isize::MIN + length, after.to_owned()));
    }

    fn instrument(&mut self, function: &Function, decision: &Decision) {
        let runtime = format!("{}{RUNTIME_CRATE}", self.root);
        let groups = decision.groups.join("|");
        let kind = if decision.is_often_timed { ",0" } else { "" };
        let guard = |suffix: &str| format!("{runtime}::__time_fn!({groups:?},{suffix:?}{kind});");
        match function.form {
            Form::Const | Form::LowLevel | Form::InMacro => return,
            Form::Attribute(position) | Form::TimedByHand(position)
                if decision.skipped == Some(Reason::Refined) =>
            {
                self.insert(position, format!("#[{runtime}::tau_profile(skip)] "));
            }
            _ if decision.skipped.is_some() => {}
            Form::Statement(position) => self.insert(position, guard("")),
            Form::Attribute(position) => {
                self.insert(position, format!("#[{runtime}::tau_profile(group={groups:?})] "));
            }
            Form::TimedByHand(_) | Form::SkippedByHand => {}
        }
        for scope in decision.scopes.iter().filter(|scope| scope.is_left_out) {
            // Disable the scope but keep its text, so that the names in it do not become unused and
            // cause warnings.
            self.surround(&scope.place.bytes, "if false {".to_owned(), "}");
        }
        for found in function.body.loops.iter().filter(|_| decision.times_loops) {
            let suffix = format!(" [loop {}]", found.line);
            self.surround(&found.bytes, format!("{{{}", guard(&suffix)), "}");
        }
        function.body.launches.iter().for_each(|launch| self.carry(launch));
    }

    fn carry(&mut self, launch: &Launch) {
        let function = match launch.kind {
            Launched::Closure => format!("{RUNTIME_CRATE}::carry"),
            Launched::Future => format!("{RUNTIME_CRATE}::carry_future"),
            _ if !self.context.has_rayon => return,
            Launched::RayonFunction => {
                let prefix = RAYON_CRATE.trim_end_matches("rayon");
                return self.surround(&launch.bytes, format!("{}{prefix}", self.root), "");
            }
            Launched::ScopedClosure => format!("{RAYON_CRATE}::carry_scoped"),
            Launched::ParallelIterator => format!("{RAYON_CRATE}::carry_iterator"),
        };
        self.surround(&launch.bytes, format!("{}{function}(", self.root), ")");
    }

    fn apply(mut self, text: &str) -> String {
        self.insertions.sort_by_key(|&(position, rank, _)| (position, rank));
        let mut result = String::new();
        let mut copied = 0;
        for (position, _, insertion) in &self.insertions {
            result += &text[copied..*position];
            result += insertion;
            copied = *position;
        }
        result + &text[copied..]
    }
}
