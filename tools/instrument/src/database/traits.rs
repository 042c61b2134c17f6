//! Ties implementations and supertraits to the traits that they name.

use super::{Implementor, Trait};
use crate::program::Program;

pub fn collect(program: &Program) -> Vec<Trait> {
    let files = || program.files.iter().enumerate();
    let defined =
        || files().flat_map(|(id, file)| file.outline.traits.iter().map(move |t| (id, file, t)));
    let mut traits: Vec<_> = defined()
        .map(|(id, file, found)| Trait {
            file: Some(id),
            line: found.line,
            ..named(file.path_to(&found.path))
        })
        .collect();
    for (index, (_, file, found)) in defined().enumerate() {
        for written in &found.supertraits {
            let supertrait = find_or_add(&mut traits, written, &file.path_to(&[]));
            let path = traits[supertrait].path.clone();
            traits[index].supertraits.push(path);
        }
    }
    for (id, file) in files() {
        for found in &file.outline.implementations {
            let index = find_or_add(&mut traits, &found.of_trait, &file.path_to(&[]));
            traits[index].implementors.push(Implementor {
                name: found.for_type.clone(),
                file: id,
                line: found.line,
            });
        }
    }
    traits.sort_by(|a, b| (a.file.is_none(), &a.path).cmp(&(b.file.is_none(), &b.path)));
    traits
}

fn named(path: String) -> Trait {
    Trait { path, file: None, line: 0, supertraits: Vec::new(), implementors: Vec::new() }
}

/// Finds the trait that the path `written` refers to in `module`, and adds it if it is unknown. If
/// several traits fit the path, the one defined nearest to `module` is chosen.
fn find_or_add(traits: &mut Vec<Trait>, written: &str, module: &str) -> usize {
    let names: Vec<_> =
        written.split("::").filter(|name| !["crate", "self", "super"].contains(name)).collect();
    let name = names.last().copied().unwrap_or(written);
    let fits = |known: &Trait| {
        let mut path = known.path.split("::");
        known.path.rsplit("::").next() == Some(name)
            && (known.file.is_none() || names.iter().all(|name| path.any(|part| part == *name)))
    };
    let nearness = |known: &Trait| {
        let shared = known.path.split("::").zip(module.split("::")).take_while(|(a, b)| a == b);
        (known.file.is_some(), shared.count())
    };
    let fitting = (0..traits.len()).filter(|&index| fits(&traits[index]));
    fitting.max_by_key(|&index| nearness(&traits[index])).unwrap_or_else(|| {
        traits.push(named(name.to_owned()));
        traits.len() - 1
    })
}
