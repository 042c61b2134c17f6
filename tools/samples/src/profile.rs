//! Samples as a profile, for the tools that show and export profiles.

use tau_model::samples::{Samples, Stack};
use tau_model::*;

use crate::frames::Frames;

/// A profile whose metrics are the sources, and whose call paths go on from the timers into the
/// native functions. It holds only estimates, and no calls.
pub fn as_profile(samples: &Samples) -> Profile {
    let mut run = sampled_run(samples);
    let mut frames = Frames::default();
    let ids: Vec<_> = samples.frames.iter().map(|frame| frames.number(frame)).collect();
    let region = |id| (!frames.get(id).is_inlined_system()).then(|| frames.region(id, &mut run));
    let regions: Vec<_> = ids.into_iter().map(region).collect();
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
        run.intern_region(Region { throttled: false, count: Count::Unknown, ..region.clone() });
    }
    run.processes = processes.iter().map(|it| Process { probe_cost: None, ..it.clone() }).collect();
    (run.locations, run.expected_nodes) = (locations.clone(), *expected_nodes);
    let of_first = samples.stacks.iter().find(|stack| stack.source == 0);
    run.sample_period = of_first.map(|stack| stack.estimate / stack.count.max(1) as f64);
    let text = "these figures are estimates from samples, which count no calls";
    run.problems = [&[Problem::new(ProblemKind::Note, text)], &problems[..]].concat();
    run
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
            let measures = &mut tree[last as usize].totals.measures;
            measures[stack.source].exclusive += stack.estimate;
            // The number of samples in a place varies like a Poisson variable, at most.
            measures.add_variance(stack.source, stack.estimate.powi(2) / stack.count.max(1) as f64);
        }
    }
    LocationProfile {
        location: stacks[0].location,
        rows: call_tree::flat_rows(&tree, run.metrics.len()),
        tree: tree.into_nodes(),
        samples: stacks.iter().fold(0, |sum, stack| stack.count.saturating_add(sum)),
        ..LocationProfile::default()
    }
}
