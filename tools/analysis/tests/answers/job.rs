//! Builds profiles from lists of call paths.

use std::io::{self, Write};

use tau_analysis::{Entry, Scope, Summary, SummaryOptions, summarize};
use tau_model::*;

pub const MS: f64 = 1e6;
pub const S: f64 = 1e9;

/// A path below the root, as `main > solve`, with its calls and its exclusive nanoseconds.
pub type Path<'a> = (&'a str, u64, f64);

#[derive(Clone)]
pub struct Job(pub Profile);

impl Job {
    pub fn new() -> Self {
        Self(Profile { run: Run::new("job", vec![Metric::time()]), locations: Vec::new() })
    }

    /// One thread with these paths.
    pub fn single(paths: &[Path]) -> Self {
        let mut job = Self::new();
        job.thread(0, 0, paths);
        job
    }

    /// `count` ranks of one thread each.
    pub fn ranks<'a>(count: u32, paths: impl Fn(u32) -> Vec<Path<'a>>) -> Self {
        let mut job = Self::new();
        (0..count).for_each(|rank| _ = job.thread(rank, 0, &paths(rank)));
        job
    }

    /// `count` threads of one process.
    pub fn threads<'a>(count: u32, paths: impl Fn(u32) -> Vec<Path<'a>>) -> Self {
        let mut job = Self::new();
        (0..count).for_each(|thread| _ = job.thread(0, thread, &paths(thread)));
        job
    }

    /// The region of this name. What follows a `<` is its instantiation.
    pub fn id(&mut self, name: &str) -> RegionId {
        let function = name.split('<').next().unwrap().to_owned();
        let known = self.0.run.regions.iter().position(|region| region.name == name);
        let region = Region { function, ..Region::named(name) };
        let new = || self.0.run.intern_region(region.with_inferred_meaning());
        known.map_or_else(new, |id| id as RegionId)
    }

    pub fn region(&mut self, name: &str) -> &mut Region {
        let id = self.id(name);
        self.0.run.region_mut(id)
    }

    /// Adds a thread. The empty path is the root's. Recursion is folded as the runtime does it.
    pub fn thread(&mut self, node: u32, thread: u32, paths: &[Path]) -> &mut LocationProfile {
        let mut profile =
            LocationProfile { location: self.0.run.locations.len(), ..Default::default() };
        let root = self.id(ROOT_NAME);
        let totals = Totals { calls: 1, ..Totals::default() };
        profile.tree.push(TreeNode { region: root, totals: totals.clone(), ..TreeNode::default() });
        profile.rows.push(Row { region: root, totals, partial: false });
        for &(path, calls, time) in paths {
            let names = path.split(" > ").filter(|name| !name.is_empty());
            let regions: Vec<_> =
                [root].into_iter().chain(names.map(|name| self.id(name))).collect();
            add_to_rows(&mut profile.rows, &regions, calls, time);
            add_to_tree(&mut profile.tree, &regions, calls, time);
        }
        let run = &mut self.0.run;
        if run.processes.last().is_none_or(|process| process.node != node) {
            run.processes.push(Process { node, ..Process::default() });
        }
        let (id, process) = (LocationId { node, context: 0, thread }, run.processes.len() - 1);
        run.locations.push(Location { id, process, ..Location::default() });
        self.0.locations.push(profile);
        self.0.locations.last_mut().unwrap()
    }

    /// Changes the figures of a region in every row and node.
    pub fn change(&mut self, name: &str, change: impl Fn(&mut Totals)) {
        let id = self.id(name);
        for profile in &mut self.0.locations {
            let rows = profile.rows.iter_mut().map(|row| (row.region, &mut row.totals));
            let nodes = profile.tree.iter_mut().map(|node| (node.region, &mut node.totals));
            rows.chain(nodes).filter(|(region, _)| *region == id).for_each(|(_, t)| change(t));
        }
    }

    /// Adds a metric that counts `per_ns(location, function)` events in each nanosecond.
    pub fn count(&mut self, name: &str, per_ns: impl Fn(usize, &str) -> f64) {
        let (metric, run) = (self.0.run.metrics.len(), &mut self.0.run);
        run.metrics.push(Metric { name: name.to_owned(), unit: Unit::Count });
        for profile in &mut self.0.locations {
            let rows = profile.rows.iter_mut().map(|row| (row.region, &mut row.totals));
            let nodes = profile.tree.iter_mut().map(|node| (node.region, &mut node.totals));
            for (region, Totals { measures, .. }) in rows.chain(nodes) {
                let (time, rate) =
                    (measures[0], per_ns(profile.location, &run.region(region).name));
                measures[metric] =
                    Measure { inclusive: time.inclusive * rate, exclusive: time.exclusive * rate };
            }
        }
    }

    /// As TAU records it by default.
    pub fn flat(mut self) -> Self {
        self.0.locations.iter_mut().for_each(|profile| profile.tree.clear());
        self
    }

    pub fn reader(&self) -> impl ProfileReader + use<> {
        self.0.clone().into_reader()
    }

    pub fn summary(&self, options: &SummaryOptions) -> Summary {
        summarize(&mut self.reader(), options).unwrap()
    }

    pub fn measured(&self) -> Summary {
        tau_analysis::diff::measure(&mut self.reader(), &Scope::default()).unwrap()
    }
}

fn add_to_rows(rows: &mut Vec<Row>, path: &[RegionId], calls: u64, time: f64) {
    for (depth, &region) in path.iter().enumerate() {
        if rows.iter().all(|row| row.region != region) {
            rows.push(Row { region, ..Row::default() });
        }
        let totals = &mut rows.iter_mut().find(|row| row.region == region).unwrap().totals;
        add(totals, path.len() - 1 - depth, calls, time, !path[..depth].contains(&region));
    }
}

fn add_to_tree(tree: &mut Vec<TreeNode>, path: &[RegionId], calls: u64, time: f64) {
    let upwards = |tree: &[TreeNode], from: u32| -> Vec<u32> {
        std::iter::successors(Some(from), |&node| tree[node as usize].parent).collect()
    };
    let mut at = 0;
    for &region in &path[1..] {
        let parent = tree[at].folds_to.or(Some(at as u32));
        let known = tree.iter().position(|node| node.parent == parent && node.region == region);
        at = known.unwrap_or_else(|| {
            let mut above = upwards(tree, parent.unwrap()).into_iter();
            let folds_to = above.find(|&node| tree[node as usize].region == region);
            tree.push(TreeNode { parent, region, folds_to, totals: Totals::default() });
            tree.len() - 1
        });
    }
    for (height, node) in upwards(tree, at as u32).into_iter().enumerate() {
        add(&mut tree[node as usize].totals, height, calls, time, true);
    }
}

/// Adds calls to a frame that is `height` frames above them.
fn add(totals: &mut Totals, height: usize, calls: u64, time: f64, is_outermost: bool) {
    totals.measures[0].inclusive += if is_outermost { time } else { 0.0 };
    totals.measures[0].exclusive += if height == 0 { time } else { 0.0 };
    totals.calls += if height == 0 { calls } else { 0 };
    totals.subrs += if height == 1 { calls } else { 0 };
}

#[track_caller]
pub fn entry<'a>(summary: &'a Summary, name: &str) -> &'a Entry {
    summary.ran().map(|(_, entry)| entry).find(|entry| entry.figures.of.name == name).expect(name)
}

/// What `write` writes, with each run of spaces as one.
pub fn text(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
    String::from_utf8(out).unwrap().lines().map(squeeze).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 1e-9 * expected.abs(), "{value} is not {expected}");
}

/// Makes a property test quick and the same every time.
pub fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
