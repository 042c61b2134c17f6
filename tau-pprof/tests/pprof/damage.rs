//! Files that are cut, malformed, or saved by an editor.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tau_model::Profile;
use tau_testkit::scratch;

use crate::{pprof, save, tau_file};

fn whole_file() -> String {
    let rows = [
        "main|1 2 1000 4000",
        "f [{f.c} {3,1}]|2 0 3000 3000",
        "main => f [{f.c} {3,1}]|2 0 3000 3000",
    ];
    let metadata =
        " # <metadata><attribute><name>pid</name><value>7</value></attribute></metadata>";
    tau_file("TIME", &rows).replace("ProfileCalls", &format!("ProfileCalls{metadata}"))
        + "1 userevents\n# eventname numevents max min mean sumsqr\n\"size\" 2 3 1 2 10\n"
}

#[test]
fn a_cut_file_is_named_with_its_line_and_the_rest_is_shown() {
    let (folder, whole) = (scratch(), whole_file());
    save(folder.path(), "profile.0.0.0", &whole[..whole.find("2 0 3000").unwrap()]);
    save(folder.path(), "profile.1.0.0", "");
    save(folder.path(), "profile.2.0.0", &whole);
    let said = pprof(folder.path(), &[]);
    assert_eq!(said.status, 2);
    assert_eq!(said.table("NODE 0"), ["100.0 1 4 1 2 4000 main"]);
    assert_eq!(said.table("FUNCTION SUMMARY (total)")[0], "100.0 2 8 2 4 4000 main");
    let expected = "pprof: ./profile.0.0.0: line 4: the file is cut after 1 of 3 timers, before `0 aggregates`\n\
                    pprof: ./profile.1.0.0: line 1: the file is empty\n";
    assert_eq!(said.stderr, expected);
}

#[test]
fn each_kind_of_damage_is_placed() {
    let folder = scratch();
    for (from, to, place) in [
        ("1 2 1000", "1 two 1000", "line 3: a timer's row"),
        ("1 2 1000", "1 2 NaN", "line 3: a timer's row"),
        ("1 2 1000", "-1 2 1000", "line 3: a timer's row"),
        ("4000 0", "4000 99999999999", "line 3: fewer single calls"),
        ("3 templated", "99999999999 templated", "line 6: 3 timers are listed"),
        ("1 userevents", "2 userevents", "line 9: the file ends after 1 of 2"),
        ("1 2 10\n", "1 2\n", "line 9: a user event's row"),
    ] {
        save(folder.path(), "profile.0.0.0", whole_file().replacen(from, to, 1));
        let said = pprof(folder.path(), &[]);
        assert!(said.status == 2 && said.stderr.contains(place), "{to}: {}", said.stderr);
        assert!(said.table("NODE 0").iter().any(|row| row.ends_with("1500 f")), "{to}");
    }
}

#[test]
fn a_file_as_an_editor_saves_it_reads_like_a_clean_one() {
    let (folder, clean) = (scratch(), whole_file());
    let tables = |text: &str| {
        save(folder.path(), "profile.0.0.0", text);
        let said = pprof(folder.path(), &[]);
        (said.status, said.stdout, said.stderr)
    };
    let expected = tables(&clean);
    assert_eq!(expected.0, 0);
    let loud = clean
        .replace("aggregates", "AGGREGATES")
        .replace("GROUP", "group")
        .replace("templ", "Templ");
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\t\n\n "),
        clean.replace(" \n", "\n").trim_end().to_owned(),
        loud,
    ] {
        assert_eq!(tables(&saved), expected, "{saved}");
    }
}

const PIECES: [&str; 12] = [
    "\"",
    "\n",
    " => ",
    "[{",
    "}]",
    "<value>",
    "<![CDATA[",
    "&#x",
    "1e308",
    "18446744073709551615",
    "\\x",
    "é",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_mutation_panics_or_breaks_the_model(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12usize, 0..24usize, any::<u8>()), 1..5),
        is_ours: bool,
    ) {
        let own = "</attribute><attribute><name>Run ID</name><value>r</value></attribute>";
        let file = if is_ours { whole_file().replace("</attribute>", own) } else { whole_file() };
        let mut bytes = file.into_bytes();
        for (at, removed, piece, byte) in edits {
            let at = at.index(bytes.len());
            let added = PIECES.get(piece).map_or(vec![byte], |piece| piece.as_bytes().to_vec());
            bytes.splice(at..(at + removed / 3).min(bytes.len()), added);
        }
        let folder = scratch();
        save(folder.path(), "profile.0.0.0", bytes);
        if let Ok(mut reader) = tau_input::open(Some(folder.path())) {
            let Profile { run, locations } = Profile::collect(&mut *reader);
            for location in locations {
                prop_assert!(!location.rows.is_empty());
                prop_assert!(location.rows.iter().all(|row| (row.region as usize) < run.regions.len()));
                prop_assert!(location.tree.iter().zip(0..).all(|(node, i)| node.parent < Some(i)));
            }
        }
    }
}
