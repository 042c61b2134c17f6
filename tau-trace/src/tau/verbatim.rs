//! TAU's own records, passed on as they are, so that our output is that of TAU's tools.

use tau_model::{LocationId, Problem, ProblemKind, Run};

use super::stream::RecordStream;
use super::{Archive, Class, Record, Recorded, Records, Thread, places};
use crate::events::count_problem;
use crate::repair::STEPPED_BACK;

impl Archive {
    /// The records of the threads that `keeps` picks. Only secrets, and times that step back, are
    /// changed.
    pub fn into_records(mut self, keeps: impl Fn(LocationId) -> bool) -> Records {
        self.threads.retain(|thread| keeps(thread.id));
        self.edf.hide_secrets();
        let mut run = Run::default();
        run.problems = self.problems;
        let definitions = self.edf.definitions.iter().zip(0..);
        let markers = definitions.filter(|(definition, _)| definition.class() == Class::Marker);
        let markers: Vec<u32> = markers.map(|(_, position)| position).collect();
        let places = places(self.threads.iter().map(|thread| thread.id));
        let forward = |Thread { id, records, .. }| {
            Box::new(Forward { id, records, markers: markers.clone(), time: None }) as _
        };
        Records {
            run,
            edf: self.edf,
            places,
            streams: self.threads.into_iter().map(forward).collect(),
        }
    }
}

struct Forward {
    id: LocationId,
    records: RecordStream,
    markers: Vec<u32>,
    time: Option<u64>,
}

impl Forward {
    /// TAU writes its start-up records after it has timed the first entry. Moving those back
    /// keeps the time of that entry right. Returns whether any moved.
    fn move_back_start(&self, records: &mut [Record]) -> bool {
        let first = records.iter().position(|record| !self.markers.contains(&record.position));
        let Some((markers, rest)) = first.map(|first| records.split_at_mut(first)) else {
            return false;
        };
        let late = markers.iter_mut().filter(|marker| marker.time > rest[0].time);
        late.map(|marker| marker.time = rest[0].time).count() > 0
    }
}

impl Recorded for Forward {
    fn read(&mut self, out: &mut Vec<Record>, limit: usize, problems: &mut Vec<Problem>) {
        let start = out.len();
        while out.len() == start && self.records.read(limit, problems, |record| out.push(record)) {}
        let mut backward =
            u64::from(self.time.is_none() && self.move_back_start(&mut out[start..]));
        let time = self.time.get_or_insert(0);
        for record in &mut out[start..] {
            backward += u64::from(record.time < *time);
            *time = record.time.max(*time);
            record.time = *time;
        }
        let text = format_args!("thread {}: {STEPPED_BACK}", self.id);
        count_problem(problems, ProblemKind::Repaired, backward, text);
    }
}
