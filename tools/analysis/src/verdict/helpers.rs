//! Finds the small inlined functions, such as a vector's operators, whose time counts for their callers.

use rustc_hash::FxHashMap;
use tau_model::TreeNode;

use super::advisor::HOT;
use super::functions::{Functions, Id, Owner};

/// For each inlined function, whether it is such a helper.
#[derive(Default)]
pub struct Helpers(FxHashMap<Id, bool>);

impl Helpers {
    /// Decides on the functions that this thread is the first to run, so that all threads treat one alike.
    /// A compiler inlines a function of any size into its only caller, but only a small one into several.
    /// One that is hot by itself keeps its time.
    pub fn add(&mut self, tree: &[TreeNode], functions: &Functions) {
        let mut found = FxHashMap::<Id, (Id, bool, f64)>::default();
        let mut all = 0.0;
        for node in tree {
            let (class, measure) = (functions.class(node.region), node.totals.measures[0]);
            all += if class.time.is_none() { measure.exclusive } else { 0.0 };
            let is_meant = class.is_inlined && class.owner == Owner::Own;
            let Some(parent) = node.parent.filter(|_| is_meant) else { continue };
            let caller = functions.class(tree[parent as usize].region).id;
            let (first, has_others, time) = found.entry(class.id).or_insert((caller, false, 0.0));
            *has_others |= caller != *first;
            *time += measure.inclusive;
        }
        for (id, (_, has_others, time)) in found {
            let is_small = has_others || is_operator(&functions.named(id).name);
            self.0.entry(id).or_insert(is_small && time < HOT * all);
        }
    }

    pub fn has(&self, id: Id) -> bool {
        self.0.get(&id) == Some(&true)
    }
}

/// Whether it is one of C++'s operators, other than the body of a lambda.
fn is_operator(name: &str) -> bool {
    let is_sign = |it: char| it.is_ascii_punctuation() && !"_(:".contains(it);
    name.split("operator").skip(1).any(|rest| rest.starts_with(is_sign))
}
