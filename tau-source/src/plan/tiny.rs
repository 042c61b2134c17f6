//! Which functions are plainly tiny: a few nanoseconds of work, which a timer would dwarf and
//! would keep from being inlined.

use crate::outline::{Callee, Form, Function, Inline};
use crate::resolve::Resolver;

/// The most expressions that a tiny function has.
const MAX_SIZE: u32 = 60;

/// Functions of the standard library that take a few instructions whatever they are given.
const CHEAP: &str = "abs add and_then as_* borrow borrow_mut cast ceil checked_* cloned clamp cmp \
    copied count_ones default deref deref_mut div enumerate eq err expect first floor from from_* \
    get get_mut get_unchecked* index index_mut into into_iter is_* iter iter_mut last \
    leading_* len map map_err map_or max min mul mul_add ne neg new null null_mut offset ok ok_or \
    ok_or_else one or or_else overflowing_* partial_cmp pop pow powi push recip rem_euclid replace \
    rev rotate_* round saturating_* set signum size_of split_at* sqrt sub swap take then then_some \
    to_ascii_* to_bits to_?e_bytes trailing_* transmute try_from try_into unwrap unwrap_or* \
    wrapping_* zero zip";

/// Those whose time grows with what they are given, although the list above covers their names.
const EXCEPTIONS: &str =
    "from_iter from_reader from_slice from_str from_utf8* from_fn from_file from_path";

/// Those that hide a loop or a wait.
const SLOW: &str = "all any collect contains copy_from_slice count extend* fill find* flush fold \
    for_each join lock position product read* recv* reduce retain sleep sort* sum to_vec try_fold \
    try_for_each wait* write*";

/// Macros that do next to nothing unless something is wrong.
const CHEAP_MACROS: &str =
    "addr_of* assert* cfg debug_assert* matches panic todo unimplemented unreachable";

/// For each function, whether it is tiny.
pub fn find(resolver: &Resolver) -> Vec<bool> {
    // Starting from none, a function that is part of a recursion never becomes tiny.
    let mut tiny = vec![false; resolver.functions.len()];
    let needs = |id| Some((id, callees_that_must_be_tiny(resolver, id)?));
    let mut open: Vec<_> = (0..tiny.len()).filter_map(needs).collect();
    loop {
        let before = open.len();
        open.retain(|(id, callees)| {
            tiny[*id] = callees.iter().all(|&callee| tiny[callee]);
            !tiny[*id]
        });
        if open.len() == before {
            return tiny;
        }
    }
}

/// `None` if the function's own text shows that it is not tiny.
fn callees_that_must_be_tiny(resolver: &Resolver, id: usize) -> Option<Vec<usize>> {
    let Function { body, inline, form, name, owner, is_async, .. } = resolver.functions[id].1;
    let is_entry = name == "main" && owner.is_none();
    let is_future = *is_async || matches!(form, Form::Attribute(_));
    if body.has_loop || body.size > MAX_SIZE || *inline == Inline::Never || is_entry || is_future {
        return None;
    }
    // Its author has measured or believes that it is small, and its callees keep their own timers.
    if *inline == Inline::Asked {
        let hides_loop = |call: &Callee| {
            is_listed(SLOW, call.name()) && resolver.resolve(id, call).candidates.is_empty()
        };
        return (!body.calls.iter().any(hides_loop)).then(Vec::new);
    }
    if !body.macros.iter().all(|name| is_listed(CHEAP_MACROS, name)) {
        return None;
    }
    let mut callees = Vec::new();
    for call in body.calls.iter().filter(|call| !call.name().starts_with(char::is_uppercase)) {
        let resolution = resolver.resolve(id, call);
        let is_cheap = is_listed(CHEAP, call.name()) && !is_listed(EXCEPTIONS, call.name());
        if resolution.is_certain || !is_cheap {
            if resolution.candidates.is_empty()
                || !resolution.is_certain && is_listed(SLOW, call.name())
            {
                return None;
            }
            callees.extend(resolution.candidates);
        }
    }
    Some(callees)
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|pattern| tau_model::selection::matches(pattern, '*', name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::Program;

    #[test]
    fn only_what_is_plainly_tiny_is() {
        let program = Program::of_text(
            "impl Grid {
                 fn tiny_len(&self) -> usize { self.cells.len() }
                 fn tiny_area(&self) -> Option<usize> { debug_assert!(true); Some(self.tiny_len().pow(2)) }
                 fn total(&self) -> f64 { self.cells.iter().sum() }
                 fn mean(&self) -> f64 { self.total() / 2.0 }
                 #[inline] fn tiny_wrapper(&self) -> f64 { self.total() }
                 #[inline] fn inline_total(&self) -> f64 { self.cells.iter().sum() }
                 #[inline(never)] fn apart(&self) {}
             }
             fn main() {}
             fn spins() { loop {} }
             fn waits() { std::thread::sleep(PAUSE) }
             fn prints() { println!() }
             fn parses(text: &str) -> Value { Value::from_str(text) }
             fn recurses(n: u64) -> u64 { if n < 2 { n } else { recurses(n - 1) } }
             async fn suspends() {}",
        );
        let tiny = find(&Resolver::new(&program));
        assert_eq!(tiny.len(), 14);
        for ((_, function), is_tiny) in program.functions().zip(tiny) {
            assert_eq!(is_tiny, function.name.starts_with("tiny_"), "{}", function.name);
        }
    }
}
