//! Inserts timers into a file's text. Nothing is printed back from a syntax tree, and the code keeps
//! its lines and columns.

mod columns;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::columns::Edit;
use crate::outline::{Allocator, Form, Function, Launch, Launched};
use crate::plan::{Decision, Reason};
use crate::program::{Program, SourceFile};

/// The name under which instrumented crates know the runtime.
pub const RUNTIME_CRATE: &str = "__tau";
/// The same for its adapter for rayon.
pub const RAYON_CRATE: &str = "__tau_rayon";
/// The same for the macros that edit code without moving it.
pub const EDIT_CRATE: &str = "__tau_edit";

/// A timed `async fn` uses up twice as much of the compiler's recursion limit, which is 128 by
/// default. So the limit is raised.
const RECURSION_LIMIT: &str = "#![recursion_limit = \"512\"] ";

/// What the rewriting of a file needs to know about the rest of the workspace.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Whether the code may end up in a shared library, which needs another probe.
    pub is_for_library: bool,
    pub has_async: bool,
    pub has_rayon: bool,
    /// What is added to each function's name, as in ` [1.0.3]` for one of two versions of a crate.
    pub label: &'a str,
}

/// `decisions` are those of the file's functions.
pub fn rewrite(
    program: &Program,
    file: &SourceFile,
    decisions: &[Decision],
    context: Context,
) -> String {
    let mut edits = Edits::of(program, file, decisions, context);
    file.outline.allocators.iter().for_each(|allocator| edits.watch(allocator, &file.text));
    let mut text = edits.apply(file);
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

/// Changes only the file's includes, for a file that gets no timers.
pub fn redirect_includes(program: &Program, file: &SourceFile, context: Context) -> String {
    Edits::of(program, file, &[], Context { has_async: false, ..context }).apply(file)
}

struct Edits<'a> {
    list: Vec<Edit>,
    root: &'static str,
    context: Context<'a>,
}

impl<'a> Edits<'a> {
    fn of(
        program: &Program,
        file: &SourceFile,
        decisions: &[Decision],
        context: Context<'a>,
    ) -> Self {
        // The 2015 edition reads a leading `::` as the crate's own root.
        let root = if file.place.is_2015 { "" } else { "::" };
        let mut edits = Self { list: Vec::new(), root, context };
        if file.is_only_a_root() && context.has_async && !file.outline.sets_recursion_limit {
            edits.insert(file.outline.start, RECURSION_LIMIT.to_owned());
        }
        for (function, decision) in file.outline.functions.iter().zip(decisions) {
            edits.instrument(function, decision);
        }
        for include in &file.outline.includes {
            let path = file.included_path(include);
            // A relative path would lead to the rewritten copy, so replace it with the absolute path
            // of the real file.
            if let Some(literal) = include.literal.clone().filter(|_| program.has_file(&path)) {
                edits.replace(literal, format!("{path:?}"));
            }
        }
        edits
    }

    fn insert(&mut self, position: usize, text: String) {
        self.list.push(Edit::insertion(position, text));
    }

    fn surround(&mut self, range: &Range<usize>, before: String, after: &str) {
        self.list.push(Edit { range: range.clone(), before, after: Some(after.to_owned()) });
    }

    fn replace(&mut self, range: Range<usize>, text: String) {
        self.list.push(Edit { range, before: text, after: None });
    }

    fn instrument(&mut self, function: &Function, decision: &Decision) {
        let runtime = format!("{}{RUNTIME_CRATE}", self.root);
        let groups = decision.groups.join("|");
        let kind = if self.context.is_for_library { ",automatic" } else { "" };
        let label = self.context.label;
        let guard =
            |suffix: &str| format!("{runtime}::__time_fn!({groups:?},\"{label}{suffix}\"{kind});");
        // A name that starts with a space is added to the function's own. The attribute keeps that
        // form from users, and takes it only with the space as an escape.
        let name = label.strip_prefix(' ').map(|rest| format!(",name=\"\\x20{rest}\""));
        let name = name.unwrap_or_default();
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
                self.insert(
                    position,
                    format!("#[{runtime}::tau_profile(__automatic,group={groups:?}{name})] "),
                );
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

    /// Makes a wrapper around the program's allocator the global one, so that its heap is recorded. The
    /// program's static keeps its name and type.
    fn watch(&mut self, allocator: &Allocator, text: &str) {
        let Allocator { name, of_type, attribute, attributes, end } = allocator;
        let blank = text[attribute.clone()].chars().map(|c| if c == '\n' { c } else { ' ' });
        self.replace(attribute.clone(), blank.collect());
        let (wrapper, suffix) =
            (format!("{}{RUNTIME_CRATE}::__Watched", self.root), name.to_uppercase());
        let suffix = suffix.trim_start_matches("R#");
        self.insert(
            *end,
            format!(
                " {attributes} static __TAU_{suffix}: {wrapper}<{of_type}> = {wrapper}(&{name});"
            ),
        );
    }

    fn carry(&mut self, launch: &Launch) {
        let function = match launch.kind {
            Launched::Closure => format!("{RUNTIME_CRATE}::carry"),
            Launched::Future => format!("{RUNTIME_CRATE}::carry_future"),
            _ if !self.context.has_rayon => return,
            Launched::RayonFunction => {
                let first_word = launch.bytes.start..launch.bytes.start + "rayon".len();
                return self.replace(first_word, format!("{}{RAYON_CRATE}", self.root));
            }
            Launched::ScopedClosure => format!("{RAYON_CRATE}::carry_scoped"),
            Launched::ParallelIterator => format!("{RAYON_CRATE}::carry_iterator"),
        };
        self.surround(&launch.bytes, format!("{}{function}(", self.root), ")");
    }

    fn apply(self, file: &SourceFile) -> String {
        columns::apply(&file.text, file.outline.start, self.root, self.list)
    }
}
