//! Samples as a profile, for the tools that show and export profiles.

use tau_model::samples::{Frame, FrameKind, Samples, Stack};
use tau_model::*;

/// A profile whose metrics are the sources, and whose call paths go on from the timers into the
/// native functions. It holds only estimates, and no calls.
pub fn as_profile(samples: &Samples) -> Profile {
    let mut run = sampled_run(samples);
    let regions: Vec<_> = samples.frames.iter().map(|frame| region(frame, &mut run)).collect();
    let of_location = samples.stacks.chunk_by(|a, b| a.location == b.location);
    let locations = of_location.map(|stacks| location(samples, stacks, &regions, &run)).collect();
    Profile { run, locations }
}

/// The run's threads and timers, without anything that is true only of its measured metrics.
fn sampled_run(samples: &Samples) -> Run {
    let metric = |source: &samples::Source| Metric { name: source.name.clone(), unit: source.unit };
    let Run { id, regions, processes, locations, expected_nodes, problems, .. } = &samples.run;
    let mut run = Run::new(id, samples.sources.iter().map(metric).collect());
    for region in regions.iter() {
        run.intern_region(Region { throttled: false, ..region.clone() });
    }
    run.processes = processes.iter().map(|it| Process { probe_cost: None, ..it.clone() }).collect();
    (run.locations, run.expected_nodes, run.is_sampled) =
        (locations.clone(), *expected_nodes, true);
    let text = "these figures are estimates from samples, which count no calls";
    run.problems = [&[Problem::new(ProblemKind::Note, text)], &problems[..]].concat();
    run
}

fn region(frame: &Frame, run: &mut Run) -> Option<RegionId> {
    let group = if frame.kind == FrameKind::Kernel { "KERNEL" } else { "SAMPLES" };
    let (groups, file) = (vec![group.to_owned()], frame.file.clone());
    (!frame.is_inlined_system()).then(|| {
        run.intern_region(
            Region { groups, file, ..Region::named(&frame.function) }.with_inferred_meaning(),
        )
    })
}

fn location(
    samples: &Samples,
    stacks: &[Stack],
    regions: &[Option<RegionId>],
    run: &Run,
) -> LocationProfile {
    let mut tree = <CallTree>::default();
    for stack in stacks {
        let mut path = samples.paths[stack.path].clone();
        let mut native =
            stack.frames.iter().filter_map(|&frame| regions[frame as usize]).peekable();
        // A function's timer stands for its frame.
        native.next_if(|&first| {
            path.last()
                .is_some_and(|&timer| run.region(timer).function == run.region(first).function)
        });
        path.extend(native);
        let add = |totals: &mut Totals| totals.measures[stack.source].inclusive += stack.estimate;
        if let Some(last) = tree.add_path(path, add) {
            tree[last as usize].totals.measures[stack.source].exclusive += stack.estimate;
        }
    }
    LocationProfile {
        location: stacks[0].location,
        rows: call_tree::flat_rows(&tree, run.metrics.len()),
        tree: tree.into_nodes(),
        ..LocationProfile::default()
    }
}
