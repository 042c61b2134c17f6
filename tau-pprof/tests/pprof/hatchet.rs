//! Hatchet, an independent reader, builds a call tree from our files.

use tau_model::{Location, LocationId, LocationProfile, Region, ValueStats};
use tau_testkit::{python_with, scratch, stdout_of};

use crate::round_trip::{profile_of, write};

const SCRIPT: &str = r#"
import sys, hatchet
frame = hatchet.GraphFrame.from_tau(sys.argv[1])
for (node, thread), row in frame.dataframe.iterrows():
    parent = node.parents[0].frame["name"] if node.parents else "-"
    print(thread, parent, row["name"], int(row["line"]), int(row["Calls"]), float(row["time"]), sep="|")
"#;

#[test]
fn hatchet_reads_call_paths_with_awkward_names() {
    let Some(mut python) = python_with("hatchet") else { return };
    let placed = |name| Region { file: "my src/a-b.rs".into(), line: 12, ..Region::named(name) };
    let mut profile = profile_of(&[
        (placed("Field<f64, 3>::fill"), 90_500),
        (placed("apply<main::{{closure}}>"), 250),
        (Region { throttled: true, ..placed("call<extern \"C\" fn([u8; 4])>") }, 1250),
        (placed("größe => </script>\n"), 3000),
    ]);
    let event = ValueStats { count: 1, ..ValueStats::default() };
    profile.locations[0].values.push((profile.run.intern_value("in => out"), event));
    profile.run.processes[0].metadata.push(("Command Line".into(), "app \"a\" # <b>".into()));
    let id = LocationId { thread: 1, ..LocationId::default() };
    profile.run.locations.push(Location { id, ..Location::default() });
    profile.locations.push(LocationProfile { location: 1, ..profile.locations[0].clone() });
    let folder = scratch();
    write(folder.path(), &profile);

    let read = stdout_of(python.args(["-X", "utf8", "-c", SCRIPT]).arg(folder.path()));
    let mut rows: Vec<_> = read.lines().filter_map(|line| line.strip_prefix("1|")).collect();
    rows.sort_unstable();
    let expected = [
        "-|.TAU application|0|1|2.0",
        ".TAU application|Field<f64, 3>::fill|12|2|90.5",
        ".TAU application|apply<main::{{closure}}>|0|2|0.25",
        ".TAU application|call<extern \"C\" fn([u8; 4])>|12|2|1.25",
        r".TAU application|größe =\x3e </script>\x0a|12|2|3.0",
    ];
    assert_eq!(rows, expected);
}
