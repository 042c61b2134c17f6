//! The attribute, tested three ways: what it rejects, what it must leave as it was, and what it records.

mod fixture;

use fixture::{Mode, cargo, diagnostics, instructions, lines_with};
use tau_model::{Profile, runfile};
use tau_testkit::stdout_of;

#[test]
fn mistakes_get_one_error_on_their_own_line() {
    let expected = lines_with("rejected", "//~ ");
    assert!(!expected.is_empty());
    for mode in [Mode::Off, Mode::On] {
        let errors: Vec<_> =
            diagnostics("rejected", mode).into_iter().filter(|d| d.0 == "error").collect();
        assert_eq!(errors.len(), expected.len(), "{mode:?}: {errors:#?}");
        for ((_, line, message), (expected_line, piece)) in errors.iter().zip(&expected) {
            assert!(
                line == expected_line && message.contains(piece),
                "{mode:?}: {line}: {message}"
            );
        }
    }
}

#[test]
fn lints_are_those_of_the_plain_code() {
    let plain = diagnostics("plain_accepted", Mode::Off);
    assert!(plain.iter().all(|(level, ..)| level == "warning"), "{plain:#?}");
    for message in ["function `dead` is never used", "unused variable: `unused`"] {
        assert!(plain.iter().any(|diagnostic| diagnostic.2 == message), "{message}");
    }
    for mode in [Mode::Off, Mode::On] {
        let timed = diagnostics("accepted", mode);
        let (new, lost): (Vec<_>, Vec<_>) =
            (timed.difference(&plain).collect(), plain.difference(&timed).collect());
        assert!(new.is_empty() && lost.is_empty(), "{mode:?}: new {new:#?}, lost {lost:#?}");
    }
}

#[test]
fn futures_compile_to_the_same_instructions_when_off() {
    let plain = instructions("plain_machine_code");
    assert!(plain.len() > 50);
    assert_eq!(instructions("machine_code"), plain);
}

#[test]
fn behaviour_is_unchanged_when_off() {
    stdout_of(&mut cargo("run", "behaviour", Mode::Off));
}

#[test]
fn behaviour_is_unchanged_and_recorded_when_on() {
    let output = tau_testkit::scratch();
    stdout_of(
        cargo("run", "behaviour", Mode::On)
            .env("TAU_PROFILE", "1")
            .env("PROFILEDIR", output.path()),
    );
    let folder = runfile::find_run(output.path()).unwrap();
    let Profile { run, locations } = Profile::collect(&mut runfile::open_profile(&folder).unwrap());
    let find = |name: &str| {
        let row = locations[0].rows.iter().find(|row| run.region(row.region).name.ends_with(name));
        row.map(|row| (row, run.region(row.region)))
    };
    let called_once = |name| {
        let (row, region) = find(name).unwrap_or_else(|| panic!("no row for {name}"));
        assert_eq!(row.totals.calls, 1, "{name}");
        (row.region, region)
    };

    let services = ["Outside", "Inside", "OnMethod"]
        .map(|name| format!("{name} as behaviour::Service>::serve"));
    for name in
        services.iter().map(String::as_str).chain(["::boxes", "::returns_block", "::a0", "::d8"])
    {
        let (id, _) = called_once(name);
        let future = locations[0].futures.iter().find(|future| future.region == id).unwrap();
        assert_eq!((future.polls, future.completed), (2, 1), "{name}");
        assert!(future.elapsed - future.busy >= 19e6, "{name} was suspended for 20 ms: {future:?}");
    }
    called_once("::returns_other [construction]");

    called_once("Field<u8>::inherits");
    let (_, inherits) = called_once("Field<f32>::inherits");
    assert_eq!(inherits.groups, ["FIELD"]);
    assert_eq!(inherits.file, "examples/behaviour.rs");
    assert_eq!(u64::from(inherits.line), lines_with("behaviour", "fn inherits")[0].0);
    assert_eq!(called_once("save<f32>").1.groups, ["IO", "Check-point"]);
    let (_, adds) = called_once("::adds");
    assert!(adds.phase && adds.groups == ["FIELD"]);
    assert!(find("::skips").is_none());
}
