//! What each browser picks from the database.

use std::collections::{BTreeMap, HashMap};

use super::{Kind, Listing, Node};
use tau_instrument::database::{Call, Cost, Database, Function, Trait};
use tau_instrument::{Pattern, Reason};

/// A database with a filter. Each method makes one kind of listing from it.
pub struct Browser<'a> {
    /// The database.
    pub database: &'a Database,
    /// What to show, as a pattern of `tau.toml`; `None` for everything.
    pub pattern: Option<&'a str>,
    /// Whether code that exists only for tests is shown.
    pub tests: bool,
}

impl Browser<'_> {
    /// Each function with its callees, and with its callers too if there is a pattern.
    pub fn calls(&self) -> Listing {
        let mut edges = HashMap::<usize, Vec<Node>>::new();
        let mut add = |at: usize, kind, other: usize, call: &Call| {
            let other = &self.database.functions[other];
            if self.tests || !other.test {
                let node =
                    Node { kind, guessed: call.guessed, calls: call.calls, ..self.function(other) };
                edges.entry(at).or_default().push(Node {
                    exclusive: None,
                    inclusive: None,
                    ..node
                });
            }
        };
        for call in self.database.calls.iter().filter(|_| self.pattern.is_some()) {
            add(call.callee, Kind::Caller, call.caller, call);
        }
        for call in &self.database.calls {
            add(call.caller, Kind::Callee, call.callee, call);
        }
        let node = |(id, function)| Node {
            children: edges.remove(&id).unwrap_or_default(),
            ..self.function(function)
        };
        self.costliest_first(self.functions().map(node).collect())
    }

    /// Each generic function with the instantiations that the run saw.
    pub fn generics(&self) -> Listing {
        let node = |(_, function): (usize, &Function)| {
            let seen = function.instantiations.iter();
            let children = seen.map(|seen| Node {
                kind: Kind::Instantiation,
                name: seen.name.clone(),
                ..figures(Some(seen.cost))
            });
            Node { children: children.collect(), ..self.function(function) }
        };
        self.costliest_first(
            self.functions().filter(|(_, function)| function.generic).map(node).collect(),
        )
    }

    /// Each trait with its supertraits and the types that implement it. A pattern may name either.
    pub fn types(&self) -> Listing {
        let nodes = self.database.traits.iter().filter_map(|found| {
            let mut node = self.trait_node(found);
            if !self.is_picked(&node.name, &node.file) {
                let bare = |name: &str| {
                    tau_model::names::without_arguments(name).trim_start_matches('&').to_owned()
                };
                node.children.retain(|child| self.is_picked(&bare(&child.name), &child.file));
                node.children.first()?;
            }
            Some(node)
        });
        Listing { measured: self.database.measured, nodes: nodes.collect() }
    }

    /// Each file with its modules, their types, and the functions of both.
    pub fn files(&self, with_source: bool) -> Listing {
        let mut members = BTreeMap::<usize, Vec<&Function>>::new();
        self.functions()
            .for_each(|(_, function)| members.entry(function.file).or_default().push(function));
        let nodes = self.database.files.iter().enumerate().filter_map(|(id, file)| {
            let text = with_source
                .then(|| std::fs::read_to_string(self.database.root.join(&file.path)).ok())
                .flatten();
            let mut module =
                Node { kind: Kind::Module, name: file.module.clone(), ..Node::default() };
            let types = self
                .database
                .types
                .iter()
                .filter(|t| t.file == id && self.is_picked(&t.path, &file.path));
            for found in types {
                let node = descend(&mut module, &found.path, Kind::Type);
                (node.file, node.line) = (file.path.clone(), found.line);
            }
            for function in members.remove(&id).unwrap_or_default() {
                let scope = function.path.rsplit_once("::").map_or("", |(scope, _)| scope);
                let kind = if function.owner.is_some() { Kind::Type } else { Kind::Module };
                let source = text.as_deref().map(|text| lines_of(text, function));
                descend(&mut module, scope, kind)
                    .children
                    .push(Node { source, ..self.function(function) });
            }
            let is_shown = !module.children.is_empty() || self.pattern.is_none();
            let file = Node {
                kind: Kind::File,
                name: file.path.clone(),
                children: vec![module],
                ..Node::default()
            };
            is_shown.then(|| with_sums(file))
        });
        Listing { measured: self.database.measured, nodes: nodes.collect() }
    }

    /// The functions that the pattern picks, with their ids.
    pub fn picked(&self) -> impl Iterator<Item = (usize, &Function)> {
        self.database.functions.iter().enumerate().filter(|(_, function)| {
            (self.tests || !function.test)
                && self.is_picked(&function.path, &self.database.files[function.file].path)
        })
    }

    /// Like `picked`, but without the functions inside macros, whose bodies are not known.
    fn functions(&self) -> impl Iterator<Item = (usize, &Function)> {
        self.picked().filter(|(_, function)| function.skipped != Some(Reason::InMacro))
    }

    fn is_picked(&self, path: &str, file: &str) -> bool {
        self.pattern.is_none_or(|pattern| Pattern::from(pattern.to_owned()).matches(path, file))
    }

    fn function(&self, function: &Function) -> Node {
        Node {
            name: function.path.clone(),
            file: self.database.files[function.file].path.clone(),
            line: function.line,
            skipped: function
                .skipped
                .filter(|_| function.cost.is_none_or(|cost| cost.calls.is_none())),
            never_ran: self.database.never_ran(function),
            ..figures(function.cost)
        }
    }

    fn trait_node(&self, found: &Trait) -> Node {
        let Database { files, functions, traits, .. } = self.database;
        let place = |kind, found: &Trait| Node {
            kind,
            name: found.path.clone(),
            file: found.file.map(|file| files[file].path.clone()).unwrap_or_default(),
            line: found.line,
            ..Node::default()
        };
        let supertraits = traits.iter().filter(|other| found.supertraits.contains(&other.path));
        let mut children: Vec<_> =
            supertraits.map(|other| place(Kind::Supertrait, other)).collect();
        let name = found.path.rsplit("::").next();
        let methods: Vec<_> = functions
            .iter()
            .filter(|f| f.cost.is_some() && f.implements.as_deref() == name)
            .collect();
        for implementor in &found.implementors {
            // A method belongs to the nearest `impl` of its trait above it in the file.
            let block_of = |method: &Function| {
                let before = found
                    .implementors
                    .iter()
                    .filter(|i| i.file == method.file && i.line <= method.line);
                before.max_by_key(|i| i.line)
            };
            let own = methods
                .iter()
                .filter(|method| block_of(method).is_some_and(|i| std::ptr::eq(i, implementor)));
            children.push(Node {
                kind: Kind::Implementor,
                name: implementor.name.clone(),
                file: files[implementor.file].path.clone(),
                line: implementor.line,
                exclusive: sum(own.map(|method| method.cost.map(|cost| cost.exclusive))),
                ..Node::default()
            });
        }
        Node {
            exclusive: sum(children.iter().map(|child| child.exclusive)),
            children,
            ..place(Kind::Trait, found)
        }
    }

    fn costliest_first(&self, mut nodes: Vec<Node>) -> Listing {
        nodes.sort_by(|a, b| b.inclusive.unwrap_or(-1.0).total_cmp(&a.inclusive.unwrap_or(-1.0)));
        Listing { measured: self.database.measured, nodes }
    }
}

fn figures(cost: Option<Cost>) -> Node {
    Node {
        calls: cost.and_then(|cost| cost.calls),
        exclusive: cost.map(|cost| cost.exclusive),
        inclusive: cost.map(|cost| cost.inclusive),
        ..Node::default()
    }
}

/// The child of a file's module that has this path, which is added if it is missing.
fn descend<'a>(module: &'a mut Node, path: &str, kind: Kind) -> &'a mut Node {
    if module.name == path {
        return module;
    }
    let known = module.children.iter().position(|child| child.name == path);
    let index = known.unwrap_or_else(|| {
        module.children.push(Node { kind, name: path.to_owned(), ..Node::default() });
        module.children.len() - 1
    });
    &mut module.children[index]
}

fn lines_of(text: &str, function: &Function) -> String {
    let lines = text.lines().take(function.end_line as usize).skip(function.line as usize - 1);
    lines.collect::<Vec<_>>().join("\n")
}

fn sum(times: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    times.flatten().reduce(|a, b| a + b)
}

/// Sets the exclusive time of each file, module and type to the sum over its functions.
fn with_sums(mut node: Node) -> Node {
    node.children = node.children.into_iter().map(with_sums).collect();
    if node.kind != Kind::Function {
        node.exclusive = sum(node.children.iter().map(|child| child.exclusive));
    }
    node
}
