//! Which timers run.

use crate::*;

const ALL: &str = "ASSIGN,DOMAINMAP,FIELD,IO,IO | Checkpoint,LAYOUT,MESSAGE,PETE,SPARSE,USER,USER1,\
                   USER4,UTILITY,VIZ,region";

/// The names of the timers that ran, except for `main`, which runs under every selection.
fn selected(flags: &str, settings: &str) -> String {
    let ran = Ran::new(&format!("groups {flags}"), settings);
    assert_eq!(ran.stderr(), "");
    let mut rows = rows(&ran.profile());
    assert_eq!(rows.remove("main").map(|main| main.subrs as usize), Some(rows.len() - 1));
    rows.into_keys().skip(1).collect::<Vec<_>>().join(",")
}

#[test]
fn every_form_of_list_works_by_flag_and_by_variable() {
    for (list, expected) in [
        ("io+field", "FIELD,IO,IO | Checkpoint"),
        ("M", "MESSAGE"),
        ("pete+message", "MESSAGE,PETE"),
        ("Pete+viz", "PETE,VIZ"),
        ("a+m", "ASSIGN,MESSAGE"),
        ("field+viz+assign", "ASSIGN,FIELD,VIZ"),
        ("i+d+viz", "DOMAINMAP,IO,IO | Checkpoint,VIZ"),
        ("utils+io", "IO,IO | Checkpoint,UTILITY"),
        ("user+region", "USER,region"),
        ("1+d", "DOMAINMAP,USER1"),
        ("TAU_IO", "IO,IO | Checkpoint"),
        ("io,field", "FIELD,IO,IO | Checkpoint"),
        ("CHECKPOINT+4+ut+l+s", "IO | Checkpoint,LAYOUT,SPARSE,USER4,UTILITY"),
        ("default", ""),
    ] {
        assert_eq!(selected(&format!("--profile {list}"), ""), expected);
        assert_eq!(selected(&format!("--profile={list}"), ""), expected);
        assert_eq!(selected("", &format!("TAU_GROUPS={list}")), expected);
    }
}

#[test]
fn the_flag_beats_groups_which_beat_profile() {
    assert_eq!(selected("--profile v", "TAU_GROUPS=p TAU_PROFILE=1"), "VIZ");
    assert_eq!(selected("--profile v", "TAU_PROFILE=0"), "VIZ");
    assert_eq!(selected("", "TAU_GROUPS=p TAU_PROFILE=1"), "PETE");
    assert_eq!(selected("--profile", "TAU_GROUPS=p"), ALL);
    for setting in ["TAU_PROFILE=Yes", "TAU_TRACE=1", "TAU_CALLPATH=on", "TAU_SNAPSHOT=1h"] {
        assert_eq!(selected("", setting), ALL, "{setting}");
    }
}

#[test]
fn nothing_is_recorded_until_asked() {
    for settings in ["", "TAU_PROFILE=0 TAU_GROUPS=io", "TAU_TRACE=0 PROFILEDIR=out"] {
        let ran = Ran::new("groups -x -- --profile io", settings);
        assert_eq!(ran.stdout(), r#"["-x", "--", "--profile", "io"]"#);
        assert_eq!((listing(ran.folder.path()), ran.stderr()), (vec![], String::new()));
    }
}

#[test]
fn an_empty_recording_says_why() {
    let stderr = Ran::new("groups --profile feild+io+fie", "").stderr();
    assert_eq!(stderr.matches("(did you mean FIELD?)").count(), 2, "{stderr}");
    assert!(stderr.contains("`feild`") && stderr.contains("ASSIGN, Checkpoint, DEFAULT"));
    assert!(Ran::new("nothing", EVERYTHING).stderr().contains("no timer ran"));
    let stderr = Ran::new("groups", "TAU_PROFILE=1 TAU_CLOCK=quick").stderr();
    assert!(stderr.contains("TAU_CLOCK=quick is ignored: expected fenced"), "{stderr}");
}

#[test]
fn a_program_can_change_the_selection() {
    let ran = Ran::new("reselect", "");
    let rows = rows(&ran.profile());
    assert_eq!((rows["io"].calls, rows["early"].calls, rows.len()), (1, 1, 3));
    assert_eq!(ran.stderr(), "");
}

#[test]
fn a_selection_file_excludes_functions_and_instantiations() {
    let folder = tau_testkit::scratch();
    let file = folder.path().join("select.tau");
    let run = |text: &str| {
        std::fs::write(&file, text).unwrap();
        Ran::new("tiny 10", &format!("TAU_PROFILE=0 TAU_SELECT_FILE={}", file.display()))
    };
    let ran = run("BEGIN_EXCLUDE_LIST\n\"#<u8>\"\n\"#::recursive\"\nby hand\nEND_EXCLUDE_LIST\n");
    let expected = [
        "caller 1 10 200020",
        "caller/scenario::api::tiny::accessor<u16> 10 10 10",
        "caller/slow 10 200000 200000",
    ];
    assert_eq!(
        (tree(&ran.profile(), 0), ran.stderr()),
        (expected.map(String::from).into(), String::new())
    );
    assert!(
        tree(&run("BEGIN_FILE_EXCLUDE_LIST\nap?.rs\nEND_FILE_EXCLUDE_LIST").profile(), 0)
            .is_empty()
    );
    assert!(run("caller\n").stderr().contains("select.tau: line 1: expected"));
}
