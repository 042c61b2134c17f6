//! What a job has left in its folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tau_model::{EventKind, LocationProfile, Profile, runfile};
use tau_testkit::mpi::{Job, Mpi};
use tau_trace::matching::{Matcher, Tally};

/// Messages and bytes, by sender, receiver and tag.
pub type Matrix = BTreeMap<(u32, u32, i32), (u64, u64)>;

pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mpi/programs").join(name)
}

/// The words that start a program with the wrappers preloaded.
pub fn preloaded(program: &Path) -> Vec<String> {
    let library = tau_testkit::library("libtau_mpi.so");
    vec!["env".into(), format!("LD_PRELOAD={}", library.display()), program.display().to_string()]
}

/// Builds one of the test programs, and traces it with the wrappers preloaded.
pub fn trace(mpi: &Mpi, source: &str, ranks: u32) -> Recording {
    let job = Job::new(mpi);
    let program = job.compile(&program(source), &[]);
    tau_testkit::stdout_of(job.launch(ranks).args(preloaded(&program)).env("TAU_TRACE", "1"));
    Recording::of(job)
}

pub struct Recording {
    pub profile: Profile,
    run: PathBuf,
    _job: Job,
}

impl Recording {
    /// The one run that all ranks must have agreed on.
    pub fn of(mut job: Job) -> Self {
        job.finish();
        let mut runs = runfile::list_runs(job.folder());
        assert_eq!(runs.len(), 1, "{job}");
        let run = runs.remove(0).path;
        Self { profile: Self::read(&run), run, _job: job }
    }

    pub fn read(run: &Path) -> Profile {
        Profile::collect(&mut runfile::open_profile(run).unwrap())
    }

    pub fn threads(&self) -> impl Iterator<Item = (u32, &LocationProfile)> {
        let Profile { run, locations } = &self.profile;
        locations.iter().map(|thread| (run.process_of(thread.location).node, thread))
    }

    fn threads_of(&self, rank: u32) -> impl Iterator<Item = &LocationProfile> {
        self.threads().filter(move |(node, _)| *node == rank).map(|(_, thread)| thread)
    }

    /// The matrix as the senders saw it, and as the receivers did.
    pub fn matrices(&self) -> [Matrix; 2] {
        let mut both = [Matrix::new(), Matrix::new()];
        for (rank, thread) in self.threads() {
            for traffic in &thread.traffic {
                let (peer, tag) = (traffic.peer, traffic.tag.unwrap());
                let sent = ((rank, peer, tag), (traffic.sent, traffic.sent_bytes));
                let received = ((peer, rank, tag), (traffic.received, traffic.received_bytes));
                for (matrix, (key, figures)) in both.iter_mut().zip([sent, received]) {
                    assert!(figures.0 == 0 || matrix.insert(key, figures).is_none());
                }
            }
        }
        both
    }

    /// The calls on a rank along each path whose last timers are these.
    pub fn calls(&self, rank: u32, path: &[&str]) -> u64 {
        let calls_of = |thread: &LocationProfile| -> u64 {
            let ends_path = |node: &&tau_model::TreeNode| {
                let parent =
                    |node: &&tau_model::TreeNode| Some(&thread.tree[node.parent? as usize]);
                let names = std::iter::successors(Some(*node), parent)
                    .map(|node| self.profile.run.region(node.region).name.as_str());
                names.take(path.len()).eq(path.iter().rev().copied())
            };
            thread.tree.iter().filter(ends_path).map(|node| node.totals.calls).sum()
        };
        self.threads_of(rank).map(calls_of).sum()
    }

    /// The count and the sum of a user event on a rank.
    pub fn event(&self, rank: u32, name: &str) -> (u64, u64) {
        let values = self.threads_of(rank).flat_map(|thread| &thread.values);
        let named = values.filter(|(id, _)| self.profile.run.value_names[*id as usize] == name);
        named.fold((0, 0), |(count, sum), (_, stats)| {
            (count + stats.count, sum + (stats.mean * stats.count as f64).round() as u64)
        })
    }

    pub fn problems(&self) -> String {
        self.profile.run.problems.iter().map(|problem| format!("{problem}\n")).collect()
    }

    /// Each rank's events, and how well they match up between the ranks.
    pub fn events(&self) -> (BTreeMap<u32, Vec<EventKind>>, Tally) {
        let tau_model::Trace { run, streams, .. } = runfile::open_trace(&self.run).unwrap();
        let (mut by_rank, mut matcher) = (BTreeMap::<_, Vec<_>>::new(), Matcher::<()>::new(&run));
        for (location, mut stream) in streams.into_iter().enumerate() {
            let (mut events, mut problems, mut length) = (Vec::new(), Vec::new(), usize::MAX);
            while std::mem::replace(&mut length, events.len()) != length {
                stream.read(&mut events, 4096, &mut problems);
            }
            assert_eq!(problems, []);
            events.iter().for_each(|event| matcher.push(location as _, event, ()));
            let kinds = events.iter().map(|event| event.kind);
            by_rank.entry(run.process_of(location).node).or_default().extend(kinds);
        }
        matcher.finish();
        while matcher.pop().is_some() {}
        (by_rank, matcher.tally())
    }
}
