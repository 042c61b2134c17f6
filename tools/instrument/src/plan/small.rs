//! Finds the functions that do only a few nanoseconds of work. A timer would cost far more than
//! they do, and would keep them from being inlined.
//!
//! A *tiny* function is that small even with its callees. A *thin* function is that small by
//! itself, but may call larger ones.

use std::collections::HashMap;

use super::Reason;
use super::depth::{self, Edge, Origin};
use crate::outline::{Call, Form, Function, Inline, Looping, Macro};
use crate::program::Program;
use crate::resolve::{Resolution, Resolver};

/// The most expressions that a tiny function may have. `THIN` is the same for a thin function.
const TINY: u32 = 60;
const THIN: u32 = 250;
/// A function that only skips over input counts as thin if it is called from this many places,
/// since most such calls find nothing to skip.
const MANY_CALLERS: usize = 4;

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

/// Functions of the standard library that loop or wait.
const SLOW: &str = "all any collect contains count extend* fill find* flush fold \
    for_each join lock position product read* recv* reduce retain sleep sort* sum to_vec try_fold \
    try_for_each wait* write*";

/// Macros that do next to nothing unless something is wrong.
const CHEAP_MACROS: &str = "addr_of* assert* cfg debug_assert* ensure matches ready try";

/// For each function, whether it is tiny or thin.
pub fn find(program: &Program) -> Vec<Option<Reason>> {
    let resolver = Resolver::new(program);
    let macros = Macros::of(program);
    let judge = |id| Work::of(id, &resolver, &macros);
    let (works, edges): (Vec<_>, Vec<_>) = (0..resolver.functions.len()).map(judge).unzip();
    let origin = |(_, function): (_, &Function)| match function {
        Function { is_entry: true, .. } => Origin::Entry,
        Function { implements: Some(_), .. } => Origin::Callback,
        _ => Origin::Unknown,
    };
    let deep = depth::find_deep(&edges, &program.functions().map(origin).collect::<Vec<_>>());
    let tiny = find_tiny(&works, &edges);
    let mut callers = vec![0; edges.len()];
    edges.iter().flatten().for_each(|edge| callers[edge.callee] += 1);
    let is_brief =
        |edge: &Edge| tiny[edge.callee] || works[edge.callee] == Work::Little { is_short: true };
    let is_thin = |id: usize| match works[id] {
        Work::Little { .. } => true,
        Work::Steps => callers[id] >= MANY_CALLERS && edges[id].iter().all(is_brief),
        Work::MeantForInlining | Work::Unknown => false,
    };
    let reason = |id: usize| {
        tiny[id].then_some(Reason::Tiny).or((deep[id] && is_thin(id)).then_some(Reason::Thin))
    };
    (0..works.len()).map(reason).collect()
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

/// What a function does itself, apart from the functions of the program that it calls.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    /// It is short and marked `#[inline]`, so we trust its author that it is small. Its callees
    /// keep their own timers.
    MeantForInlining,
    Little {
        is_short: bool,
    },
    /// It is short, and its loops only skip over input.
    Steps,
    Unknown,
}

impl Work {
    fn of(id: usize, resolver: &Resolver, macros: &Macros) -> (Self, Vec<Edge>) {
        let Function { body, inline, form, is_async, is_entry, .. } = resolver.functions[id].1;
        let (mut edges, mut hides_loop, mut is_known) = (Vec::new(), false, true);
        for Call { callee, loops, .. } in body.calls.iter().filter(|call| !call.is_for_error) {
            let name = callee.name();
            let Resolution { mut candidates, is_certain } = resolver.resolve(id, callee);
            let is_cheap = name.starts_with(char::is_uppercase)
                || is_listed(CHEAP, name) && !is_listed(EXCEPTIONS, name);
            if is_certain || !is_cheap {
                let is_slow = !is_certain && is_listed(SLOW, name);
                hides_loop |= is_slow && candidates.is_empty();
                is_known &= !(is_slow || candidates.is_empty() || candidates == [id]);
                // If the name fits several functions, including this one, the call is far more
                // likely to go to one of the others than to be a recursion.
                candidates.retain(|&callee| is_certain || callee != id);
                edges.extend(candidates.into_iter().map(|callee| Edge { callee, loops: *loops }));
            }
        }
        let is_future = *is_async || matches!(form, Form::Attribute(_));
        let is_short = body.size <= TINY;
        let is_plain = is_known && macros.are_cheap(&body.macros);
        let work = match body.looping {
            _ if *inline == Inline::Never || *is_entry || is_future => Self::Unknown,
            Looping::None if *inline == Inline::Asked && is_short && !hides_loop => {
                Self::MeantForInlining
            }
            Looping::None if is_plain && body.size <= THIN => Self::Little { is_short },
            Looping::Steps if is_plain && is_short => Self::Steps,
            _ => Self::Unknown,
        };
        (work, edges)
    }
}

/// Marks each short function whose callees are all tiny, and repeats until nothing changes. Short
/// functions start out unmarked, so those in a recursion never become tiny.
fn find_tiny(works: &[Work], edges: &[Vec<Edge>]) -> Vec<bool> {
    let mut tiny: Vec<_> = works.iter().map(|&work| work == Work::MeantForInlining).collect();
    let is_short = |id: &usize| works[*id] == Work::Little { is_short: true };
    let mut open: Vec<_> = (0..works.len()).filter(is_short).collect();
    loop {
        let before = open.len();
        open.retain(|&id| {
            tiny[id] = edges[id].iter().all(|edge| tiny[edge.callee]);
            !tiny[id]
        });
        if open.len() == before {
            return tiny;
        }
    }
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|pattern| tau_model::selection::matches(pattern, '*', name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each function's name starts with the reason for which it must be skipped, if any.
    fn check(text: &str) {
        let program = Program::of_text(text);
        assert_eq!(program.functions().count(), text.matches("fn ").count());
        for ((_, Function { name, .. }), reason) in program.functions().zip(find(&program)) {
            let expected = ["tiny", "thin"].into_iter().find(|word| name.starts_with(word));
            assert_eq!(reason.map(Reason::words), expected, "{name}");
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
    fn only_deep_functions_with_no_work_of_their_own_are_thin() {
        check(
            "fn main() { one(); } fn one() { two() } fn two() { three() } fn three() { step() }
             fn step() { sweep(); kernel() }
             fn sweep() { for _ in a { for _ in b { c.map(|_| thin_cell()); } } }
             fn thin_cell() { kernel(); outside(); walks(1); thin_even(1) }
             fn kernel() { for _ in d {} }
             fn outside() { blas::gemm() }
             fn walks(n: u8) { walks(n) }
             fn thin_even(n: u8) { thin_odd(n) } fn thin_odd(n: u8) { thin_even(n) }",
        );
    }

    #[test]
    fn a_much_used_function_that_steps_over_input_is_thin() {
        let uses = "thin_blanks(); hashes(); drains(); copies();".repeat(MANY_CALLERS);
        check(&format!(
            "fn value() {{ {uses} comment(); value() }}
             fn tiny_peek() -> u8 {{ text[at] }}
             fn thin_blanks() {{ while at < end && tiny_peek() == 32 {{ at += 1 }} }}
             fn comment() {{ while tiny_peek() != 10 {{ at += 1 }} }}
             fn hashes() {{ while at < end {{ hash = hash * 31; at += 1 }} }}
             fn drains() {{ while at < end {{ comment() }} }}
             fn copies() {{ for at in all {{ to[at] = text[at] }} }}"
        ));
    }
}
