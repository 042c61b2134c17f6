//! Call trees that are very deep.

use tau_export::FORMATS;
use tau_model::EventKind::{Enter, Exit};
use tau_model::{Event, Region, Trace};
use tau_testkit::scratch;

use crate::input;
use crate::made::{C, raw};

/// Each of `depth` different functions calls the next.
fn chain(depth: u32) -> Trace {
    let regions = C + 1..=C + depth;
    let kinds = regions.clone().map(Enter).chain(regions.clone().rev().map(Exit));
    let mut trace = raw(vec![kinds.zip(0..).map(|(kind, time)| Event { time, kind }).collect()]);
    regions.for_each(|id| _ = trace.run.intern_region(Region::named(format!("f{id}"))));
    tau_trace::repair(trace)
}

/// The formats that refuse a chain. All others must write it, in less than 1 kB for each call.
fn refusing(depth: u32) -> Vec<&'static str> {
    let input = input(move || chain(depth));
    let mut refused = Vec::new();
    for format in FORMATS {
        let folder = scratch();
        let out = folder.path().join("out");
        match (format.needs_trace(), format.folder_entries) {
            (true, Some(_)) => drop(format.write_trace_folder(&input, &out).unwrap()),
            (true, None) => {
                let mut file = std::fs::File::create(&out).unwrap();
                format.write_trace_file(&input, &mut file).unwrap();
            }
            (false, _) => {
                let mut profile = tau_trace::fold(input.trace().unwrap());
                if let Err(error) = format.write_profile(&mut profile, 0, &out) {
                    assert!(error.to_string().contains("calls deep"), "{error}");
                    refused.push(format.name);
                }
            }
        }
        let bytes = out.metadata().unwrap().len();
        assert!(out.is_dir() || bytes < 1000 * u64::from(depth), "{}: {bytes}", format.name);
    }
    refused
}

#[test]
fn only_formats_that_repeat_every_stack_refuse_a_very_deep_tree() {
    assert_eq!(refusing(15_000), ["tau-profile", "folded", "speedscope", "pprof"]);
    assert_eq!(refusing(200), [""; 0]);
}
