//! The Parquet tables, and the queries in the manual, in DuckDB.

use std::path::Path;

use tau_export::Format;
use tau_model::{Event, EventKind};
use tau_testkit::{python_with, scratch, stdout_of, workspace};

use crate::{AWKWARD, export, trace};

/// The rows that each query gives, as `a|b|c` lines.
fn query(folder: &Path, queries: &[&str]) -> Option<Vec<String>> {
    const SCRIPT: &str = "import sys, duckdb
for query in sys.argv[1:]:
    for row in duckdb.execute(query).fetchall():
        print(*row, sep='|')
    print(end='\\0')";
    let mut python = python_with("duckdb")?;
    let answers =
        stdout_of(python.current_dir(folder).args(["-X", "utf8", "-c", SCRIPT]).args(queries));
    Some(answers.split_terminator('\0').map(|answer| answer.trim_end().to_owned()).collect())
}

fn add_trace(trace: tau_model::Trace, folder: &Path) -> tau_model::Result<tau_model::Run> {
    Format::named("parquet").unwrap().add_trace.unwrap()(trace, folder)
}

fn tables() -> tau_testkit::TempDir {
    let folder = scratch();
    export("parquet", folder.path(), "");
    add_trace(trace(), folder.path()).unwrap();
    folder
}

#[test]
fn the_manuals_queries_give_the_right_answers() {
    let manual = std::fs::read_to_string(workspace().join("docs/exports.md")).unwrap();
    let queries: Vec<_> =
        manual.split("```sql").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let Some(answers) = query(tables().path(), &queries) else { return };
    let [_, imbalance, tails, traffic] = &answers[..] else { panic!("a query is not checked") };
    assert_eq!(imbalance.lines().next(), Some("Field::fill|2|30.0|40.0|1"));
    let expected = "solve|2|32000000.0|42000000\nField<f64, 3>::fill|4|15000000.0|20000000";
    assert_eq!(*tails, format!("{expected}\n{AWKWARD}|2|4000000.0|4000000"));
    assert_eq!(traffic, "0|1|1|800");
}

#[test]
fn the_tables_agree_with_each_other() {
    let (queries, expected): (Vec<_>, Vec<_>) = [
        ("SELECT metric, sum(exclusive) FROM 'profile/timers/*/*.parquet' GROUP BY 1 ORDER BY 1", "TIME|74000000.0\npage:faults|148.0"),
        ("SELECT sum(inclusive) FROM 'profile/tree/*/*.parquet' WHERE metric = 'TIME' AND parent IS NULL", "74000000.0"),
        ("SELECT sum(exclusive), max(depth), count(caller) FROM 'trace/calls/*.parquet'", "74000000|2|8"),
        ("SELECT name, sum(count), max(mean) FROM 'profile/user_events/*.parquet' GROUP BY 1", "residual|2|0.25"),
        ("SELECT name, count(*), max(value) FROM 'trace/user_events/*.parquet' GROUP BY 1", "residual|2|0.25"),
        ("SELECT node, peer, tag, sent_bytes, received FROM 'profile/traffic/*.parquet'", "0|1|7|800|0\n1|0|7|0|1"),
        ("SELECT metric, max(total) FROM 'trace/counters/*.parquet' GROUP BY 1", "page:faults|94"),
        ("SELECT count(*) FROM 'trace/collectives/*.parquet'", "0"),
    ]
    .into_iter()
    .unzip();
    if let Some(answers) = query(tables().path(), &queries) {
        assert_eq!(answers, expected);
    }
}

#[test]
fn rows_beyond_one_group_are_all_there() {
    let (mut long, folder) = (trace(), scratch());
    let flows = (0..70_000).map(|id| Event { time: id, kind: EventKind::FlowOut(id) });
    long.streams[0] = Box::new(flows.collect::<Vec<_>>().into_iter());
    add_trace(long, folder.path()).unwrap();
    if let Some(answers) = query(
        folder.path(),
        &["SELECT count(DISTINCT flow), max(time) FROM 'trace/flows/*.parquet'"],
    ) {
        assert_eq!(answers, ["70000|69999"]);
    }
}

#[test]
fn a_wait_is_a_row_that_joins_with_its_flow() {
    let (mut waiting, folder) = (trace(), scratch());
    let object = Some(waiting.run.intern_value("CACHE"));
    let wait = tau_model::Wait {
        length: 30,
        kind: tau_model::WaitKind::Lock,
        object,
        released_by: Some(7),
    };
    let stream = |kinds: Vec<EventKind>| {
        Box::new(Vec::from_iter(kinds.into_iter().map(|kind| Event { time: 50, kind })).into_iter())
            as _
    };
    waiting.streams = vec![
        stream(vec![EventKind::Enter(1), EventKind::Waited(wait)]),
        stream(vec![EventKind::FlowOut(7)]),
    ];
    add_trace(waiting, folder.path()).unwrap();
    let sql = "SELECT start, duration, kind, object, name, paradigm, role, flows.node
        FROM 'trace/waits/*.parquet' JOIN 'trace/regions/*.parquet' USING (region)
        JOIN 'trace/flows/*.parquet' AS flows USING (flow)";
    if let Some(answers) = query(folder.path(), &[sql]) {
        assert_eq!(answers, ["20|30|lock|CACHE|solve|user|work|1"]);
    }
}
