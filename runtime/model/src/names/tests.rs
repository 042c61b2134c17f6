use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn only_generic_arguments_are_dropped() {
    for (name, function) in [
        ("<Vec<T> as Index<I>>::index", "<Vec as Index>::index"),
        ("a::<impl b::T<u8> for a::X>::f", "a::<impl b::T for a::X>::f"),
        ("call<fn(u8) -> u8>", "call"),
        ("parse::<u8>::{closure#0}", "parse::{closure#0}"),
        ("bool operator<(A, B<C>)", "bool operator<(A, B)"),
        ("S &operator<<(S &, B<C>)", "S &operator<<(S &, B)"),
        ("A<B>::operator<=>(A<B>)", "A::operator<=>(A)"),
        ("A<B>::operator>(A<B>)", "A::operator>(A)"),
        ("apply_operator<f64>", "apply_operator"),
        ("a::operator<(u8, u8)>", "a::operator"),
        ("x<y", "x<y"),
        ("loop [at b.c <1, 2>]", "loop [at b.c <1, 2>]"),
    ] {
        assert_eq!(without_arguments(name), function);
    }
}

#[test]
fn a_path_has_no_trait_and_no_signature() {
    for (name, expected) in [
        ("<&mut a::Grid<Vec<u8>> as std::io::Read>::read", "a::Grid::read"),
        ("a::<impl Read for other::Grid<u8>>::read", "a::Grid::read"),
        ("core::str::<impl str>::find", "core::str::str::find"),
        ("<<a::A as B>::C as D>::f", "a::A::f"),
        ("<(A, B) as a::Sum>::sum", "(A, B)::sum"),
        ("const T *ns::Field<T>::at(int) const", "ns::Field::at"),
        ("void (anonymous namespace)::f(int)", "(anonymous namespace)::f"),
        ("V ns::V::operator*(double)", "ns::V::operator*"),
        ("void *operator new(size_t)", "operator new"),
        ("MPI_Send()  ", "MPI_Send"),
        ("loop (body) ", "loop (body)"),
    ] {
        assert_eq!(path(name), expected);
    }
}

#[test]
fn a_name_gives_its_type_module_and_crate() {
    for (name, expected) in [
        ("sim::field::Field<f64, 3>::fill", "sim::field::Field|sim::field|sim"),
        ("<sim::Mesh<fn() -> u8> as core::ops::Drop>::drop", "sim::Mesh|sim|sim"),
        ("sim::io::read::{{closure}}", "sim::io|sim::io|sim"),
        (
            "CLHEP::Hep3Vector &CLHEP::Hep3Vector::rotate(const A &)",
            "CLHEP::Hep3Vector|CLHEP|CLHEP",
        ),
        ("bool G4Box::operator<(const G4Box &) const", "G4Box||"),
        ("ns::Kernel<Vector<double, 3U> >::apply() void (int)", "ns::Kernel|ns|ns"),
        ("MPI_Send()", "||"),
        ("IO Phase", "||"),
    ] {
        assert_eq!([type_of(name), module_of(name), crate_of(name)].join("|"), expected);
    }
}

/// Any mixture of what the parser looks for.
fn any_text() -> impl Strategy<Value = String> {
    let pieces = "<|>|(|)|::|:|-|=| |&|a|é|…|operator|impl | as | for ".split('|');
    prop::collection::vec(prop::sample::select(Vec::from_iter(pieces)), 0..24)
        .prop_map(|pieces| pieces.concat())
}

/// A well-formed list of generic arguments, or none.
fn argument_list() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["u8", "&a::B", "[f32; 4]", "()"][..]).prop_map(String::from);
    let any_type = leaf.prop_recursive(4, 16, 2, |inner| {
        (0..4, inner.clone(), inner).prop_map(|(shape, a, b)| match shape {
            0 => format!("a::Map<{a}, {b}>"),
            1 => format!("fn({a}) -> {b}"),
            2 => format!("<{a} as Into<{b}>>::Output"),
            _ => format!("({a}, {b})"),
        })
    });
    prop::option::of(any_type).prop_map(|it| it.map(|it| format!("<{it}>")).unwrap_or_default())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1000,
        ..Default::default()
    })]

    #[test]
    fn any_text_is_split_without_loss_and_its_angle_brackets_pair_up(name in any_text()) {
        let (mut joined, mut open) = (String::new(), Vec::new());
        for token in tokens(&name) {
            prop_assert_eq!(token.start, joined.len());
            joined += token.text;
            match token.kind {
                Kind::Open(Bracket::Parentheses) | Kind::Close(Bracket::Parentheses) => {}
                Kind::Open(bracket) => open.push(bracket),
                Kind::Close(bracket) => prop_assert_eq!(open.pop(), Some(bracket)),
                _ => {}
            }
        }
        prop_assert_eq!((&joined, open), (&name, vec![]));
        prop_assert_eq!(without_arguments(&name).len() + arguments(&name).len(), name.len());
        prop_assert!(path(&name).contains(&type_of(&name)));
    }

    #[test]
    fn all_instantiations_give_the_same_function(
        a in argument_list(),
        b in argument_list(),
        c in argument_list(),
    ) {
        for (name, function) in [
            (format!("m::T{a}::f{b}{}", if b.is_empty() { &c } else { "" }), "m::T::f"),
            (format!("<m::T{a} as n::U{b}>::f{c}"), "<m::T as n::U>::f"),
            (format!("m::<impl n::U{a} for o::T{b}>::f{c}"), "m::<impl n::U for o::T>::f"),
            (format!("R{a} *m::T{b}::f(P{c}) const"), "R *m::T::f(P) const"),
        ] {
            prop_assert_eq!(without_arguments(&name), function);
            prop_assert_eq!(path(&name), "m::T::f");
        }
        prop_assert_eq!(arguments(&format!("<T{a} as U{b}>::f{c}")), [a, b, c].concat());
    }
}
