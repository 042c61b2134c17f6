//! Finds the *tiny* functions, which do only a few nanoseconds of work even with their callees. A
//! probe would cost more than they do, and could keep a loop around them from being vectorised.

use std::collections::HashMap;

use crate::outline::{Call, Form, Function, Inline, Macro};
use crate::program::Program;
use crate::resolve::{Resolution, Resolver};

/// The most expressions that a tiny function may have.
const TINY: u32 = 60;

/// Functions of the standard library that take a few instructions whatever they are given.
const CHEAP: &str = "abs add and_then as_* borrow borrow_mut cast ceil checked_* clamp clear cloned \
    cmp copied copy_from_slice count_ones default deref deref_mut div enumerate eq err expect first floor from from_* \
    get get_mut get_unchecked* index index_mut into into_iter is_* iter iter_mut last \
    leading_* len map map_err map_or max min mul mul_add ne neg new null null_mut offset ok ok_or \
    ok_or_else one or or_else overflowing_* partial_cmp pop pow powi push recip rem_euclid replace \
    rev rotate_* round saturating_* set signum size_of split_at* sqrt sub swap take then then_some \
    to_ascii_* to_bits to_?e_bytes trailing_* transmute try_from try_into unwrap unwrap_or* \
    wrapping_* zero zip";

/// Functions that match a pattern in `CHEAP`, but whose time grows with their input.
const EXCEPTIONS: &str = "from_iter from_reader from_slice from_str from_utf8 from_utf8_lossy from_fn from_file from_path";

/// Functions of the standard library that may loop or wait.
const SLOW: &str = "all any clone collect contains count extend* fill find* flush fold \
    for_each join lock position product read* recv* reduce retain sleep sort* sum to_owned to_string to_vec try_fold \
    try_for_each wait* write*";

/// Macros that do next to nothing unless something is wrong.
const CHEAP_MACROS: &str = "addr_of* assert* cfg debug_assert* ensure matches ready try";

/// For each function, whether it is tiny.
///
/// Each short function whose callees are all tiny is marked, until nothing changes. Short functions
/// start out unmarked, so those in a recursion never become tiny.
pub fn find(program: &Program) -> Vec<bool> {
    let (resolver, macros) = (Resolver::new(program), Macros::of(program));
    let judge = |id| Some((id, callees_if_short(id, &resolver, &macros)?));
    let mut open: Vec<_> = (0..resolver.functions.len()).filter_map(judge).collect();
    let mut tiny = vec![false; resolver.functions.len()];
    loop {
        let before = open.len();
        open.retain(|(id, callees)| {
            tiny[*id] = callees.iter().all(|fitting| fitting.iter().any(|&callee| tiny[callee]));
            !tiny[*id]
        });
        if open.len() == before {
            return tiny;
        }
    }
}

/// For each macro that the program defines, whether it is cheap. A cheap macro only adds control
/// flow around its input, as `try!` does.
struct Macros<'a>(HashMap<&'a str, bool>);

impl<'a> Macros<'a> {
    fn of(program: &'a Program) -> Self {
        let defined = || program.files.iter().flat_map(|file| &file.outline.macros);
        let mut macros = Self(defined().map(|found| (&*found.name, true)).collect());
        let mut cheap: Vec<_> = defined().collect();
        loop {
            let is_costly = |found: &mut &Macro| found.works || !macros.are_cheap(&found.uses);
            let costly: Vec<_> = cheap.extract_if(.., is_costly).collect();
            if costly.is_empty() {
                return macros;
            }
            macros.0.extend(costly.into_iter().map(|found| (&*found.name, false)));
        }
    }

    fn are_cheap(&self, names: &[String]) -> bool {
        let known = |name: &str| self.0.get(name).copied();
        names.iter().all(|name| known(name).unwrap_or_else(|| is_listed(CHEAP_MACROS, name)))
    }
}

/// If a function does next to nothing by itself, returns for each of its calls the functions that fit.
/// It is enough that one of those is tiny, since the others have probes of their own.
fn callees_if_short(id: usize, resolver: &Resolver, macros: &Macros) -> Option<Vec<Vec<usize>>> {
    let Function { body, inline, form, is_async, is_entry, .. } = resolver.functions[id].1;
    let is_future = *is_async || matches!(form, Form::Attribute(_));
    if *inline == Inline::Never || *is_entry || is_future || body.has_loop || body.size > TINY {
        return None;
    }
    let (mut callees, mut hides_loop, mut is_known) = (Vec::new(), false, true);
    for Call { callee, .. } in body.calls.iter().filter(|call| !call.is_for_error) {
        let name = callee.name();
        let Resolution { mut candidates, is_certain } = resolver.resolve(id, callee);
        let is_cheap = name.starts_with(char::is_uppercase)
            || is_listed(CHEAP, name) && !is_listed(EXCEPTIONS, name);
        if is_certain || !is_cheap {
            let is_slow = !is_certain && is_listed(SLOW, name);
            hides_loop |= is_slow && candidates.is_empty();
            is_known &= !(is_slow || candidates.is_empty() || candidates == [id]);
            // If the name fits several functions, including this one, the call is far more likely to
            // go to one of the others than to be a recursion.
            candidates.retain(|&callee| is_certain || callee != id);
            callees.extend(Some(candidates).filter(|fitting| !fitting.is_empty()));
        }
    }
    // We trust an author who has marked a short function `#[inline]`. Its callees keep their probes.
    if *inline == Inline::Asked && !hides_loop {
        return Some(Vec::new());
    }
    (is_known && macros.are_cheap(&body.macros)).then_some(callees)
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|pattern| tau_model::selection::matches(pattern, '*', name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names of the tiny functions start with that word.
    fn check(text: &str) {
        let program = Program::of_text(text);
        assert_eq!(program.functions().count(), text.matches("fn ").count());
        for ((_, Function { name, .. }), is_tiny) in program.functions().zip(find(&program)) {
            assert_eq!(is_tiny, name.starts_with("tiny"), "{name}");
        }
    }

    #[test]
    fn only_what_is_plainly_tiny_is() {
        check(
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
    }

    #[test]
    fn macros_and_errors_are_judged_by_what_they_do() {
        check(
            "macro_rules! check { ($e:expr) => { match $e { Ok(v) => v, Err(e) => return Err(e) } } }
             macro_rules! flush { ($e:expr) => { $e.sync_all() } }
             fn tiny_checks(r: R) -> R { Ok(check!(r)) }
             fn flushes(f: File) { flush!(f) }
             macro_rules! guard { ($($s:tt)*) => { if deep { return Err(too_deep()) } check!({ $($s)* }) } }
             macro_rules! save { ($e:expr) => { flush!($e) } }
             fn tiny_guards() { guard! { let at = 1; } }
             fn sleeps() { guard! { let at = sleep(1); } }
             fn saves(f: File) { save!(f) }
             fn tiny_fails(n: u8) -> R { if n > 1 { return Err(format!(\"{}\", n.to_string())) } Ok(n) }",
        );
    }

    #[test]
    fn a_call_is_not_cheap_because_an_unrelated_type_has_a_tiny_method_of_that_name() {
        check(
            "impl Tag { fn tiny_tag(&self) -> u8 { self.0 } }
             fn tiny_reads(tag: Tag) -> u8 { tag.tiny_tag() }",
        );
        let text = "impl Clone for Tag { fn clone(&self) -> Self { Self(self.0) } }
                    fn deep_copy(rows: &Vec<String>) -> Vec<String> { rows.clone() }";
        assert_eq!(find(&Program::of_text(text)), [true, false]);
    }
}
