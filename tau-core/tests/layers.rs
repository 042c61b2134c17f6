//! Checks that no modules of the runtime or its adapters use each other in a circle, and that each
//! of the runtime's layers uses only those below it.
//!
//! It reads the paths in the source, so it does not see a method that another module has added to a
//! type. A module's own unit tests, which follow `#[cfg(test)]`, are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The layers of `src/on`, from the bottom up.
const LAYERS: [&str; 7] =
    ["system", "storage", "recording", "probes", "interpose", "lifecycle", "interface"];

/// A module's path, such as `on::system::clock`. That of the crate's root is empty.
type Module = Vec<String>;
type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// Collects the code of each module below `folder`, without comments and unit tests.
fn read_modules(folder: &Path, module: &Module, into: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let mut name = module.clone();
        name.extend((stem != "mod" && stem != "lib").then(|| stem.to_owned()));
        if path.is_dir() {
            read_modules(&path, &name, into);
        } else if stem != "tests" {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]").next().unwrap().lines();
            let code: Vec<_> = code.map(|line| line.split("//").next().unwrap()).collect();
            into.insert(name, code.join("\n").replace("pub(in crate::on)", "pub"));
        }
    }
}

/// Every path in some code that has more than one part, with `a::{b, c}` spelt out.
fn paths_in(code: &str) -> Vec<Vec<String>> {
    let spaced = code.replace("::", " § ").chars().fold(String::new(), |mut text, c| {
        let is_in_word = c.is_alphanumeric() || "_$§".contains(c);
        text.extend(if is_in_word { vec![c] } else { vec![' ', c, ' '] });
        text
    });
    let (mut paths, mut path, mut groups) = (Vec::new(), Vec::<String>::new(), Vec::new());
    let mut continues = false;
    for token in spaced.split_whitespace().chain([";"]) {
        match token {
            "§" => {}
            "{" if continues => groups.push(path.clone()),
            word if continues => path.push(word.to_owned()),
            word => {
                paths.extend((path.len() > 1).then(|| path.clone()));
                if word == "}" {
                    groups.pop();
                }
                path = match groups.last() {
                    Some(prefix) if word == "," => prefix.clone(),
                    _ => vec![word.to_owned()],
                };
            }
        }
        continues = token == "§" || !groups.is_empty() && matches!(token, "{" | ",");
        if token == "}" && path.last().is_some_and(|last| last == "}") && path.len() > 1 {
            // A list of imports has ended with a comma.
            path.clear();
            groups.pop();
        }
    }
    paths
}

/// The modules that each module uses.
fn graph_of(modules: &BTreeMap<Module, String>) -> Graph {
    let uses = |(module, code): (&Module, &String)| {
        let resolve = |path: Vec<String>| {
            let ups = path.iter().take_while(|part| *part == "super").count();
            let mut full = match path[0].as_str() {
                "crate" => path[1..].to_vec(),
                _ => [&module[..module.len().checked_sub(ups)?], &path[ups..]].concat(),
            };
            while !modules.contains_key(&full) {
                full.pop()?;
            }
            Some(full).filter(|used| used != module)
        };
        (module.clone(), paths_in(code).into_iter().filter_map(resolve).collect())
    };
    modules.iter().map(uses).collect()
}

fn graph_of_crate(name: &str) -> Graph {
    let mut modules = BTreeMap::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
    read_modules(&source, &Vec::new(), &mut modules);
    graph_of(&modules)
}

/// Some circle in the graph, written as `a -> b -> a`.
fn find_circle(mut graph: Graph) -> Option<String> {
    // Modules that use nothing are in no circle. Once all those are gone, any walk leads into one.
    while let Some(leaf) = graph.iter().find(|(_, uses)| uses.is_empty()).map(|it| it.0.clone()) {
        graph.remove(&leaf);
        graph.values_mut().for_each(|uses| _ = uses.remove(&leaf));
    }
    let mut walk = vec![graph.keys().next()?];
    loop {
        let next = graph[walk[walk.len() - 1]].first()?;
        if let Some(start) = walk.iter().position(|&seen| seen == next) {
            let names = walk[start..].iter().chain([&next]).map(|module| module.join("::"));
            return Some(names.collect::<Vec<_>>().join(" -> "));
        }
        walk.push(next);
    }
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    for name in ["tau-core", "tau-mpi", "tau-c", "runtime/inject"] {
        let graph = graph_of_crate(name);
        assert!(graph.values().flatten().count() > 5, "the imports of {name} were not found");
        assert_eq!(find_circle(graph), None, "in {name}");
    }
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let layer_of = |module: &Module| match &module[..] {
        [on, layer, ..] if on == "on" => {
            Some(LAYERS.iter().position(|known| known == layer).expect("a known layer"))
        }
        _ => None,
    };
    for (module, uses) in graph_of_crate("tau-core") {
        let Some(layer) = layer_of(&module) else { continue };
        for used in uses {
            let is_below = layer_of(&used).map_or(used == ["definition"], |other| other <= layer);
            assert!(is_below, "{} uses {}", module.join("::"), used.join("::"));
        }
    }
}

#[test]
fn a_circle_is_found_however_its_paths_are_written() {
    let circle = |last: &str| {
        let modules = [
            ("", "mod a; mod b;"),
            ("a", "use crate::{\n  Error,\n  b::{self, Item,},\n};"),
            ("b", "mod c; fn f() { c::g() }"),
            ("b::c", last),
        ];
        let split = |name: &str| name.split_terminator("::").map(str::to_owned).collect();
        find_circle(graph_of(&modules.map(|(name, code)| (split(name), code.to_owned())).into()))
    };
    assert_eq!(circle("use std::a::X; fn g() { $crate::a::h() }"), None);
    assert_eq!(circle("fn g() { crate::a::h() }").unwrap(), "a -> b -> b::c -> a");
    assert_eq!(circle("use super::super::{a::X};").unwrap(), "a -> b -> b::c -> a");
    assert_eq!(circle("use super::*;").unwrap(), "b -> b::c -> b");
}
