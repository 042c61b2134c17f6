//! The listings.

use tau_model::EventKind::{self, Enter, Exit, Resume, Suspend};

use crate::made::{A, B, events, trace};
use crate::{converted, input, showcase};

#[test]
fn events_are_listed_in_order_and_indented() {
    let text = converted("text", &input(showcase));
    let expected = r#"       time [s]  thread  event
    0.000000000  0.0.0   metric cycles = 100
    0.000000000  0.0.0   enter .TAU application
    0.000001000  0.0.0     enter a
    0.000001000  1.0.0   enter .TAU application
    0.000002000  0.0.0       send to 1, tag 7, 70000 bytes
    0.000002000  1.0.0     enter a
    0.000003000  0.0.0       flow out 9
    0.000003000  0.0.0       enter f<extern "C" fn([u8; 4])>\n=> </script> \x41 größe_計算_🦀
"#;
    assert!(text.starts_with(expected), "{text}");
    assert_eq!(text.lines().count(), 1 + 15 + 8 + 9);
}

#[test]
fn a_call_has_its_stack_and_the_time_of_all_its_frames() {
    let again = Resume { region: A, inclusive: 4000, exclusive: 2999 };
    let list = [
        (0, Enter(A)),
        (1000, Enter(B)),
        (2001, Exit(B)),
        (4000, Suspend(A)),
        (9000, again),
        (9500, Exit(A)),
    ];
    let expected = "      begin [s]  thread   inclusive [us]   exclusive [us]  call stack
    0.000001000  0.0.0             1.001            1.001  .TAU application => a => b
    0.000000000  0.0.0             4.000            2.999  .TAU application => a  (so far)
    0.000009000  0.0.0             4.500            3.499  .TAU application => a
    0.000000000  0.0.0             9.500            5.000  .TAU application
";
    assert_eq!(converted("calls", &input(move || trace(vec![events(&list)]))), expected);
}

#[test]
fn deep_recursion_does_not_make_long_lines() {
    let deep = || {
        let many = |kind: EventKind| std::iter::repeat_n((0, kind), 5000);
        trace(vec![events(&many(Enter(A)).chain(many(Exit(A))).collect::<Vec<_>>())])
    };
    for format in ["text", "calls"] {
        let text = converted(format, &input(deep));
        assert!(text.lines().count() >= 5000 && text.lines().all(|line| line.len() < 300));
    }
}
