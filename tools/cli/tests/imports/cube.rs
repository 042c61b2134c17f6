//! What Score-P and Cube's remapper mean by their files.

use tau_model::{Profile, Role};

use crate::job::CubeStyle;
use crate::{paths, read};

/// `main` runs a parallel region, in whose barrier a task runs. Score-P lists that task again under `TASKS`.
const PROGRAM: &str = r#"<program>
  <region id="0"><name>main</name></region>
  <region id="1"><name>parallel</name><paradigm>openmp</paradigm><role>parallel</role></region>
  <region id="2"><name>end</name><paradigm>openmp</paradigm><role>implicit barrier</role></region>
  <region id="3"><name>task</name><paradigm>openmp</paradigm><role>task</role></region>
  <region id="4"><name>TASKS</name><paradigm>openmp</paradigm><role>artificial</role></region>
  <cnode id="0" calleeId="0">
    <cnode id="1" calleeId="1"><cnode id="2" calleeId="2"><cnode id="3" calleeId="3"/></cnode></cnode>
    <cnode id="4" calleeId="4"><cnode id="5" calleeId="3"/></cnode>
  </cnode>
</program>
<system><systemtreenode Id="0"><name>node a</name>
  <locationgroup Id="0"><name>Process</name><rank>0</rank><type>process</type>
    <location Id="0"><name>Master</name><rank>0</rank><type>thread</type></location>
    <location Id="1"><name>Worker</name><rank>1</rank><type>thread</type></location>
  </locationgroup>
  <locationgroup Id="1"><name>Context</name><rank>1</rank><type>accelerator</type>
    <location Id="2"><name>Stream</name><rank>0</rank><type>accelerator stream</type></location>
  </locationgroup>
</systemtreenode></system>"#;

/// A name, a kind, a type, and for each call path the microseconds or visits of the two threads.
type Metric = (&'static str, &'static str, &'static str, [[u32; 2]; 6]);

/// Inclusive rows come in the order main, parallel, TASKS, end, and the task's two nodes.
const TIME: Metric =
    ("time", "INCLUSIVE", "DOUBLE", [[100, 60], [60, 60], [0, 25], [10, 30], [0, 25], [0, 25]]);
const VISITS: Metric =
    ("visits", "EXCLUSIVE", "UINT64", [[1, 0], [2, 2], [2, 2], [0, 3], [0, 0], [0, 1]]);

fn profile(metrics: &[Metric]) -> Profile {
    let (style, mut members, mut defined) = (CubeStyle::default(), Vec::new(), String::new());
    for (id, &(name, kind, data, rows)) in metrics.iter().enumerate() {
        let unit = if data == "UINT64" { "occ" } else { "sec" };
        defined += &format!(
            "<metric id=\"{id}\" type=\"{kind}\"><uniq_name>{name}</uniq_name>\
             <dtype>{data}</dtype><uom>{unit}</uom></metric>"
        );
        let bits =
            |it: u32| if unit == "sec" { (f64::from(it) / 1e6).to_bits() } else { it.into() };
        members.extend(style.members(id, &rows.map(|[a, b]| vec![bits(a), bits(b), 0])));
    }
    let anchor = format!("<cube><metrics>{defined}</metrics>{PROGRAM}</cube>");
    members.push(("anchor.xml".to_owned(), anchor.into_bytes()));
    read("profile.cubex", style.archive(&members))
}

#[track_caller]
fn assert_worker_is_right(profile: &Profile) {
    let expected = [
        ("", 1, 40.0),
        ("main", 0, 0.0),
        ("main => parallel", 2, 30.0),
        ("main => parallel => end", 2, 5.0),
        ("main => TASKS", 0, 0.0),
        ("main => TASKS => task", 1, 25.0),
    ];
    let expected = expected.map(|(path, calls, time)| (path.to_owned(), calls, time));
    assert_eq!(paths(&profile.run, &profile.locations[1]), expected);
    assert_eq!(profile.run.problems, []);
}

#[test]
fn a_task_counts_once_and_a_worker_is_idle_outside_parallel_regions() {
    let profile = profile(&[VISITS, TIME]);
    assert_worker_is_right(&profile);
    let barrier = profile.run.regions.iter().find(|region| region.name == "end").unwrap();
    assert_eq!(barrier.role, Role::Barrier);
    let stream = &profile.run.locations[2];
    assert_eq!((stream.id.to_string(), stream.is_track), ("0.0.2".to_owned(), true));
}

#[test]
fn the_idle_time_that_the_remapper_adds_is_no_work() {
    let (mut time, mut idle) = (TIME, ("omp_idle_threads", "INCLUSIVE", "DOUBLE", [[0; 2]; 6]));
    (time.3[0][1], idle.3[0][1]) = (100, 40);
    assert_worker_is_right(&profile(&[time, idle, VISITS]));
}

#[test]
fn the_shortest_and_longest_call_are_kept_and_other_extremes_are_named() {
    let extreme = |name, data, time| (name, "EXCLUSIVE", data, [[time; 2]; 6]);
    let [min, max] = [extreme("min_time", "MINDOUBLE", 20), extreme("max_time", "MAXDOUBLE", 40)];
    let profile = profile(&[VISITS, TIME, min, max, extreme("most_heap", "MAXDOUBLE", 1)]);
    let (shortest, longest) = profile.locations[0].rows[2].totals.spread.range.unwrap();
    assert_eq!([shortest, longest].map(f64::round), [20e3, 40e3]);
    assert!(profile.run.problems[0].text.ends_with("left out: most_heap"));
}
