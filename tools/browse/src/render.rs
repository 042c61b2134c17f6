//! Listings as text and as DOT.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use tau_text::{Column, Table};

use super::{Kind, Listing, Node};

/// Writes an indented table.
pub fn write_text(listing: &Listing, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    let mut table = Table::new([
        Column::figure("calls"),
        Column::figure("excl"),
        Column::figure("incl"),
        Column::name("name"),
        Column::text("place"),
        Column::text("note"),
    ]);
    listing.nodes.iter().for_each(|node| add_rows(&mut table, node, 0));
    table.write(out, width)
}

fn add_rows(table: &mut Table, node: &Node, depth: usize) {
    let lead = match node.kind {
        Kind::Caller => "<- ",
        Kind::Callee => "-> ",
        Kind::Module => "mod ",
        Kind::Type => "type ",
        Kind::Trait => "trait ",
        Kind::Supertrait => "requires ",
        Kind::Implementor => "for ",
        Kind::Function | Kind::Instantiation | Kind::File => "",
    };
    let notes = [
        node.guessed.then(|| "guess".to_owned()),
        node.never_ran.then(|| "never ran".to_owned()),
        node.skipped.map(|reason| format!("not timed: {}", reason.words())),
    ];
    table.row([
        node.calls.map(tau_text::count).unwrap_or_default(),
        node.exclusive.map(tau_text::time).unwrap_or_default(),
        node.inclusive.map(tau_text::time).unwrap_or_default(),
        format!("{}{lead}{}", "  ".repeat(depth), node.name),
        tau_text::place(&node.file, node.line),
        notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]);
    for (line, number) in node.source.iter().flat_map(|source| source.lines()).zip(node.line..) {
        table.note(&format!("{number:>8} | {}", line.replace('\t', "    ")));
    }
    node.children.iter().for_each(|child| add_rows(table, child, depth + 1));
}

/// Writes a graph for Graphviz. Guessed edges are dashed, and what never ran is grey.
pub fn write_dot(listing: &Listing, out: &mut dyn Write) -> io::Result<()> {
    let mut graph = Graph::default();
    // Add the top-level nodes first, because only they carry a function's times.
    listing.nodes.iter().for_each(|node| _ = graph.id_of(node));
    listing.nodes.iter().for_each(|node| graph.add_edges(node));
    writeln!(out, "digraph {{\n  rankdir=LR;\n  node [shape=box];")?;
    graph.nodes.iter().chain(&graph.edges).try_for_each(|line| writeln!(out, "  {line};"))?;
    writeln!(out, "}}")
}

#[derive(Default)]
struct Graph<'a> {
    ids: HashMap<(&'a str, &'a str, u32), usize>,
    nodes: Vec<String>,
    edges: BTreeSet<String>,
}

impl<'a> Graph<'a> {
    fn id_of(&mut self, node: &'a Node) -> usize {
        let is_type = node.kind == Kind::Implementor;
        let key =
            if is_type { (&*node.name, "", 0) } else { (&*node.name, &*node.file, node.line) };
        *self.ids.entry(key).or_insert_with(|| {
            let time = node.inclusive.or(node.exclusive).filter(|_| !is_type);
            let time = time.map(|time| format!("\\n{}", tau_text::time(time))).unwrap_or_default();
            let name = tau_text::safe(&node.name)
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;");
            let style = if node.never_ran { ", color=grey, fontcolor=grey" } else { "" };
            self.nodes.push(format!("n{} [label=\"{name}{time}\"{style}]", self.nodes.len()));
            self.nodes.len() - 1
        })
    }

    fn add_edges(&mut self, parent: &'a Node) {
        for child in &parent.children {
            let (mut from, mut to) = (self.id_of(parent), self.id_of(child));
            if matches!(child.kind, Kind::Caller | Kind::Implementor) {
                std::mem::swap(&mut from, &mut to);
            }
            let style = match (child.kind, child.calls) {
                _ if child.guessed => " [style=dashed]".to_owned(),
                (Kind::Caller | Kind::Callee, Some(calls)) => {
                    format!(" [label=\"{}\"]", tau_text::count(calls))
                }
                (Kind::Supertrait, _) => " [arrowhead=empty]".to_owned(),
                _ => String::new(),
            };
            self.edges.insert(format!("n{from} -> n{to}{style}"));
            self.add_edges(child);
        }
    }
}
