//! Settings as people type them.

use crate::*;

#[test]
fn names_and_values_work_in_any_letter_case() {
    let ran = Ran::new("groups", "tau_trace=Yes Tau_Groups=Viz TAU_CLOCK=SYSTEM tau_snapshot=1H");
    assert_eq!(ran.stderr(), "");
    let names: Vec<_> = rows(&traces::folded(ran.folder.path())).into_keys().collect();
    assert_eq!(names, [ROOT_NAME, "VIZ", "main"]);
    let process = &ran.profile().run.processes[0];
    assert_eq!(
        ["Clock", "TAU_GROUPS"].map(|key| process.metadata(key)),
        ["system", "Viz"].map(Some)
    );
}

#[test]
fn a_setting_that_does_nothing_says_why() {
    for (setting, hint) in [
        ("TAU_TRCAE=1", "TAU_TRCAE is ignored: did you mean TAU_TRACE?"),
        ("tau_group=io", "tau_group is ignored: did you mean TAU_GROUPS?"),
        ("TAU_CALLPATHDEPTH=3", "TAU_CALLPATHDEPTH is ignored: did you mean TAU_CALLPATH_DEPTH?"),
        ("TAU_TRACE_LIMT=1G", "TAU_TRACE_LIMT is ignored: did you mean TAU_TRACE_LIMIT?"),
        ("TAU_PROFILE_DIR=out", "TAU_PROFILE_DIR is ignored: did you mean PROFILEDIR?"),
        ("TAU_CLOCK=fats", "TAU_CLOCK=fats is ignored: expected fenced, fast or system"),
        ("TAU_COMPENSATE=ye", "TAU_COMPENSATE=ye is ignored: expected 1 or 0"),
        (
            "TAU_TRACE_FORMAT=otf2",
            "TAU_TRACE_FORMAT is ignored: `tau convert` writes other formats",
        ),
        ("TAU_TRACK_POWER=1", "TAU_TRACK_POWER is ignored: it is not supported"),
    ] {
        let ran = Ran::new("distinct 1", &format!("{EVERYTHING} {setting}"));
        assert_eq!(ran.stderr(), format!("tau: {hint}\n"));
    }
}

#[test]
fn a_misspelt_setting_is_named_when_nothing_else_asks_for_a_recording() {
    let ran = Ran::new("distinct 1", "TAU_PROFIEL=1 TAU_VERBOSE=1");
    assert_eq!(ran.stderr(), "tau: TAU_PROFIEL is ignored: did you mean TAU_PROFILE?\n");
    assert!(listing(ran.folder.path()).is_empty());
}

#[test]
fn an_installation_of_tau_and_settings_that_are_off_get_no_hint() {
    let others = "TAU_ROOT=/a TAU_DIR=/a TAU_HOME=/a TAU_ARCH=x86_64 TAU_MAKEFILE=/a TAU_OPTIONS=-v \
                  TAU_VERSION=2 TAU_=1 TAU_VERBOSE=0 TAU_TRACK_HEAP=off";
    assert_eq!(Ran::new("distinct 1", &format!("{EVERYTHING} {others}")).stderr(), "");
}

/// An unknown name gets a hint only if it is close to a known one. So each setting is given with
/// its first letter missing, and the hint must name the setting.
#[test]
fn every_setting_in_the_manual_is_known() {
    let manual =
        std::fs::read_to_string(tau_testkit::workspace().join("docs/settings.md")).unwrap();
    let names = manual.lines().filter_map(|row| row.strip_prefix("| `TAU_")?.split('`').next());
    let names: Vec<_> = names.collect();
    assert!(names.len() > 10);
    for name in names {
        let misspelt = format!("TAU_{}", &name[1..]);
        let hint = format!("tau: {misspelt} is ignored: did you mean TAU_{name}?\n");
        assert_eq!(Ran::new("nothing", &format!("{misspelt}=1")).stderr(), hint);
    }
}
