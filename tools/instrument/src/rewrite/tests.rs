use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::program::Program;

fn with_edits(text: &str, apply: impl Fn(Edits, &SourceFile) -> String) -> String {
    let program = Program::of_text(text);
    let file = &program.files[0];
    let everything = |_| Decision {
        path: String::new(),
        key: String::new(),
        skipped: None,
        groups: vec!["g".into()],
        times_loops: true,
        scopes: Vec::new(),
    };
    let decisions: Vec<_> = file.outline.functions.iter().map(everything).collect();
    let context = Context { is_for_library: false, has_async: false, has_rayon: true, label: "" };
    apply(Edits::of(&program, file, &decisions, context), file)
}

fn rewritten(text: &str) -> String {
    with_edits(text, |edits, file| edits.apply(file))
}

/// The code that the compiler ends up with, with each kind of insertion as one sign.
fn signs(text: &str) -> String {
    with_edits(text, |edits, _| columns::in_place(text, &edits.list))
        .replace("::__tau::__time_fn!(\"g\",\"\");", "§")
        .replace("#[::__tau::tau_profile(__automatic,group=\"g\")] ", "¶")
        .replace("::__tau::__time_fn!(\"g\",\" [loop 1]\");", "∞")
        .replace("::__tau::", "")
        .replace("::__tau_rayon::", "adapter::")
}

/// What each text must become; the text itself is the same without the signs.
const PLACES: [&str; 15] = [
    "\u{feff}#!/bin/run é\r\n/* ü */ fn a() {§ fn b() {§} }\r\n",
    "fn a() { #![allow(unused)]§ 1 }",
    "fn a() {\n//! Inside.\r\n§}",
    "fn a() { /*! Inside. */§ }",
    "const fn a() { for _ in b {} } trait T { fn b(); fn c() {§} async fn d(); }",
    "#[inline] ¶pub(crate) async unsafe fn a() {} ¶fn b() -> impl Future { c() }",
    "#[rstest] ¶#[tokio::test] #[ignore] async fn a() {} #[test] fn b() {§}",
    "¶#[cfg_attr(unix, async_std::main)] async fn a() {} ¶#[async_test] async fn b() {}",
    "¶/// Starts.\n#[apply(main!)] async fn main() { #![allow(unused)] }",
    "impl GlobalAlloc for A { unsafe fn alloc() {} } #[unsafe(naked)] fn a() {}",
    "#[tau::tau_profile] mod m { fn a() { fn b() {§} } } #[tau_profile(skip)] fn c() {}",
    "#[cfg_attr(feature = \"p\", tau_profile)] impl A { ¶fn a() {} }",
    "m! { fn a() {} } static S: fn() = { fn b() {§} b };",
    "trait T { fn a(&self, u8, Vec<(A, B)>) {§ let dyn: &mut FnMut() = try!(async); } }",
    "fn a() {§ match b { 0...9 => {} } }",
];

#[test]
fn timers_go_where_they_compile() {
    for expected in PLACES {
        assert_eq!(signs(&expected.replace(['§', '¶'], "")), expected);
    }
}

#[test]
fn the_outermost_loops_that_never_await_are_timed() {
    assert_eq!(
        signs("fn a() {'l: loop { while b {} }for _ in c {}}"),
        "fn a() {§{∞'l: loop { while b {} }}{∞for _ in c {}}}"
    );
    assert_eq!(
        signs("async fn a() { loop { while b {} c.await } }"),
        "¶async fn a() { loop { {∞while b {}} c.await } }"
    );
    assert_eq!(
        signs("fn a() { const { loop {} }; m!(loop {}) }"),
        "fn a() {§ const { loop {} }; m!(loop {}) }"
    );
}

#[test]
fn launched_work_carries_its_launcher() {
    for (call, expected) in [
        ("thread::spawn(work)", "thread::spawn(carry(work))"),
        ("s.spawn(move || loop {})", "s.spawn(carry(move || {∞loop {}}))"),
        ("tokio::spawn(serve(a))", "tokio::spawn(carry_future(serve(a)))"),
        ("set.spawn(async {})", "set.spawn(carry_future(async {}))"),
        ("join(|| a, || b)", "join(carry(|| a), carry(|| b))"),
        ("rayon::join(|| a, || b)", "adapter::join(|| a, || b)"),
        ("v.par_iter().sum()", "adapter::carry_iterator(v.par_iter()).sum()"),
        ("v.into_par_iter()", "v.into_par_iter()"),
        ("command.spawn()", "command.spawn()"),
        ("world.spawn(Player)", "world.spawn(Player)"),
        ("path.join(name)", "path.join(name)"),
    ] {
        assert_eq!(signs(&format!("fn a() {{ {call} }}")), format!("fn a() {{§ {expected} }}"));
    }
}

#[test]
fn formatted_code_needs_no_macro_unless_it_launches_work() {
    let text = "fn a() { // Why.\n    b()\n}\nfn b() {}\npub async fn c() {\n    a()\n}\n";
    assert!(!rewritten(text).contains(EDIT_CRATE));
    let launches = rewritten("impl A {\n    fn a() {\n        thread::spawn(b);\n    }\n}");
    assert!(launches.starts_with("impl A {#[::__tau_edit::item((3 23 3 24["), "{launches}");
}

#[test]
fn brackets_nested_without_end_are_refused() {
    let text = format!("fn a() {{ {}{} }}", "(".repeat(100_000), ")".repeat(100_000));
    assert_eq!(
        Program::of_text(&text).files[0].error.as_deref(),
        Some("line 1: brackets nest more than 256 deep")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damaged_source_keeps_its_lines_and_parses_as_before(
        original in prop::sample::select(&PLACES[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::option::of("[\n {}()#!/*'\"é;:<>.]")), 0..4),
    ) {
        let mut characters: Vec<_> = original.chars().filter(|c| !"§¶".contains(*c)).map(String::from).collect();
        for (place, replacement) in edits {
            *place.get_mut(&mut characters) = replacement.unwrap_or_default();
        }
        let text = characters.concat();
        let result = rewritten(&text);
        let code = result.strip_suffix("\nuse ::__tau_edit::items as _T;\n").unwrap_or(&result);
        prop_assert_eq!(code.matches('\n').count(), text.matches('\n').count());
        let parses = |text: &str| Program::of_text(text).files[0].error.is_none();
        prop_assert_eq!(parses(&result), parses(&text), "{}", result);
    }
}
