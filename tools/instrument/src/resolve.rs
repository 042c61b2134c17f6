//! Which functions a call may mean, judged from names alone.

use std::collections::{HashMap, HashSet};

use crate::outline::{Callee, Form, Function};
use crate::program::{Program, SourceFile};

type Entry<'a> = (&'a SourceFile, &'a Function);

pub(crate) struct Resolver<'a> {
    pub functions: Vec<Entry<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    /// The packages that define a trait of each name.
    traits: HashMap<&'a str, Vec<usize>>,
    visible: &'a [HashSet<usize>],
}

pub(crate) struct Resolution {
    pub candidates: Vec<usize>,
    /// Whether the target is certain. It is if exactly one function fits, and that is in the
    /// caller's own module or type, or in the module or type that the call names.
    pub is_certain: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(program: &'a Program) -> Self {
        let functions: Vec<_> = program.functions().collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (id, (_, function)) in functions.iter().enumerate() {
            if function.form != Form::InMacro {
                by_name.entry(function.name.as_str()).or_default().push(id);
            }
        }
        let mut traits = HashMap::<_, Vec<_>>::new();
        for file in &program.files {
            for name in file.outline.traits.iter().filter_map(|found| found.path.last()) {
                traits.entry(name.as_str()).or_default().push(file.place.package);
            }
        }
        Self { functions, by_name, traits, visible: &program.visible }
    }

    /// Whether code in a package can reach a function: by its own name, or through its trait.
    fn reaches(&self, package: usize, (file, function): Entry) -> bool {
        let of_trait = function.implements.as_deref().and_then(|name| self.traits.get(name));
        let mut homes = of_trait.into_iter().flatten().chain([&file.place.package]);
        homes.any(|home| self.visible[package].contains(home))
    }

    pub fn resolve(&self, caller: usize, callee: &Callee) -> Resolution {
        let caller = self.functions[caller];
        let named = self.by_name.get(callee.name()).into_iter().flatten();
        let named = named.filter(|&&id| self.reaches(caller.0.place.package, self.functions[id]));
        let ranked =
            named.filter_map(|&id| Some((distance(caller, callee, self.functions[id])?, id)));
        let ranked: Vec<_> = ranked.collect();
        let nearest = ranked.iter().map(|&(distance, _)| distance).min();
        let candidates: Vec<_> =
            ranked.iter().filter(|r| Some(r.0) == nearest).map(|r| r.1).collect();
        let is_certain = candidates.len() == 1 && nearest.is_some_and(|(fit, _)| fit == Fit::Scope);
        Resolution { candidates, is_certain }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Scope,
    Name,
}

/// How well a function of the right name fits a call, and how far from the caller it is; lower
/// is better. `None` if the call cannot mean it.
fn distance(caller: Entry, callee: &Callee, (file, function): Entry) -> Option<(Fit, u8)> {
    let (own_file, own) = caller;
    let same_file = std::ptr::eq(file, own_file);
    let same_crate = file.place.module[0] == own_file.place.module[0];
    let is_test = |(file, function): Entry| file.place.is_test || function.is_test;
    if is_test((file, function))
        && !(is_test(caller) && file.place.package == own_file.place.package)
    {
        return None;
    }
    let is_own_method = same_crate && function.owner.is_some() && function.owner == own.owner;
    let is_free = function.owner.is_none();
    let fit = match callee {
        Callee::Method { arguments, .. } if function.method_arguments != Some(*arguments) => {
            return None;
        }
        Callee::Method { on_self: true, .. } if is_own_method => Fit::Scope,
        // We do not know the receiver's type, and a method near the caller is no more likely than
        // any other.
        Callee::Method { .. } => return Some((Fit::Name, 0)),
        Callee::Path { qualifier, .. } => match qualifier.as_deref() {
            None if is_free && same_file && function.modules == own.modules => Fit::Scope,
            None | Some("self" | "super" | "crate") if is_free => Fit::Name,
            Some("Self") if is_own_method => Fit::Scope,
            Some(name) if function.scope.last().or(file.place.module.last())? == name => Fit::Scope,
            Some(name) if function.implements.as_deref() == Some(name) => Fit::Name,
            // A crate may export, at its top, what a module of it defines.
            Some(name) if is_free && file.place.module[0] == name => Fit::Name,
            // `T::zero()` goes through a trait.
            Some(name) if name.len() == 1 && function.implements.is_some() => Fit::Name,
            _ => return None,
        },
    };
    Some((fit, u8::from(!same_file) + u8::from(!same_crate)))
}
