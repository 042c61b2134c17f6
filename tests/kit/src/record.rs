//! Records a piece of a test in a process of its own, since a process has only one run.

use std::collections::BTreeMap;

use tau_model::runfile::{find_run, open_profile, open_trace};
use tau_model::{Event, Profile, Run, Totals};

use crate::{TempDir, command, scratch, stdout_of};

/// The output of a recorded program.
pub struct Recording {
    /// The folder that it ran in.
    pub folder: TempDir,
    /// Its profile.
    pub profile: Profile,
}

/// Runs `program` with all groups selected and these further settings.
///
/// This runs the calling test again in a child process, where this function runs `program` and
/// exits. So call it only once in a test, and before anything that has side effects.
pub fn record(settings: &[(&str, &str)], program: impl FnOnce()) -> Recording {
    const IN_CHILD: &str = "RECORDING_THIS_TEST";
    if std::env::var_os(IN_CHILD).is_some() {
        program();
        std::process::exit(0);
    }
    let (folder, test) = (scratch(), std::thread::current());
    let mut child = command(std::env::current_exe().expect("the test's path"), folder.path());
    child.args(["--exact", "--nocapture", test.name().expect("a test's thread has its name")]);
    stdout_of(child.env(IN_CHILD, "1").env("TAU_GROUPS", "all").envs(settings.iter().copied()));
    Recording::of(folder)
}

impl Recording {
    /// Reads the newest run in `folder`.
    pub fn of(folder: TempDir) -> Self {
        let run = find_run(folder.path()).expect("a run was recorded");
        let profile = Profile::collect(&mut open_profile(&run).expect("the run opens"));
        Self { folder, profile }
    }

    /// The figures of each call path below the root, such as `a > b`, summed over all locations.
    pub fn paths(&self) -> BTreeMap<String, Totals> {
        let mut sums = BTreeMap::<String, Totals>::new();
        for location in &self.profile.locations {
            let mut paths = vec![String::new()];
            for node in location.tree.iter().skip(1) {
                let name = &self.profile.run.region(node.region).name;
                let path = match node.parent.unwrap_or(0) {
                    0 => name.clone(),
                    parent => format!("{} > {name}", paths[parent as usize]),
                };
                *sums.entry(path.clone()).or_default() += &node.totals;
                paths.push(path);
            }
        }
        sums
    }

    /// The paths that end in the timer `name`, each with its calls.
    pub fn calls_of(&self, name: &str) -> Vec<(String, u64)> {
        let paths = self.paths().into_iter().map(|(path, totals)| (path, totals.calls));
        paths.filter(|(path, _)| path.rsplit(" > ").next() == Some(name)).collect()
    }

    /// The trace's definitions, and the events of each of its locations as the file has them.
    pub fn events(&self) -> (Run, Vec<Vec<Event>>) {
        let run = find_run(self.folder.path()).expect("a run was recorded");
        let mut trace = open_trace(&run).expect("the trace opens");
        let read = |stream: &mut Box<dyn tau_model::EventStream>| {
            let (mut events, mut known) = (Vec::new(), usize::MAX);
            while std::mem::replace(&mut known, events.len()) != events.len() {
                stream.read(&mut events, 4096, &mut trace.run.problems);
            }
            events
        };
        let events = trace.streams.iter_mut().map(read).collect();
        (trace.run, events)
    }
}
