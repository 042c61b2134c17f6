//! Chrome's JSON trace format, with an event on each line.

use serde_json::Value;
use tau_model::{Region, RegionId, Run};

use super::{Arrow, Canvas, Counter, Mark, Point};
use super::{location_name, pid, process_name, shown_processes, tid};
use crate::trace::Output;

pub(super) const END: &str = "\n]}\n";

pub(super) struct Chrome {
    /// How each location's events begin, up to their time.
    starts: Vec<String>,
    /// How each region's entries end.
    entries: Vec<String>,
    /// What is added to the names of each location's counters, which belong to a whole process.
    counter_suffixes: Vec<String>,
}

fn quoted(text: &str) -> Value {
    text.into()
}

impl Chrome {
    /// Writes the definitions.
    pub fn new(run: &Run, out: &mut Output) -> Self {
        write!(out, "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
        let processes =
            shown_processes(run).map(|(i, p)| ("process", pid(i), pid(i), process_name(p)));
        let locations = || run.locations.iter().enumerate();
        let threads =
            locations().map(|(i, l)| ("thread", pid(l.process), tid(run, i), location_name(l)));
        for (index, (kind, pid, tid, name)) in processes.chain(threads).enumerate() {
            out.put(if index == 0 { "\n" } else { ",\n" });
            write!(out, r#"{{"pid":{pid},"tid":{tid},"ph":"M","name":"{kind}_name","#);
            write!(out, r#""args":{{"name":{}}}}}"#, quoted(&name));
        }
        let start = |pid, tid| format!(",\n{{\"pid\":{pid},\"tid\":{tid},\"ts\":");
        let entry = |region: &Region| {
            let (name, groups) = (quoted(&region.name), quoted(&region.groups.join(",")));
            format!(r#","ph":"B","name":{name},"cat":{groups}}}"#)
        };
        Self {
            starts: locations().map(|(i, l)| start(pid(l.process), tid(run, i))).collect(),
            entries: run.regions.iter().map(entry).collect(),
            counter_suffixes: locations().map(|(_, l)| format!(", {}", location_name(l))).collect(),
        }
    }

    #[inline]
    fn start<'a>(&self, at: Point, out: &'a mut Output) -> &'a mut Output {
        out.put(&self.starts[at.location]).decimal::<0, 3>(at.time)
    }
}

impl Canvas for Chrome {
    fn begin(&mut self, at: Point, region: RegionId, out: &mut Output) {
        self.start(at, out).put(&self.entries[region as usize]);
    }

    fn end(&mut self, at: Point, out: &mut Output) {
        self.start(at, out).put(r#","ph":"E"}"#);
    }

    /// A mark is a slice of no length, since only slices can have arrows.
    fn mark(&mut self, at: Point, mark: Mark, out: &mut Output) {
        let out = self.start(at, out);
        write!(out, r#","ph":"X","dur":0,"name":{},"cat":"tau""#, quoted(mark.name));
        match mark.arrow {
            Some(Arrow::Tail(id)) => write!(out, r#","bind_id":"{id:#x}","flow_out":true"#),
            Some(Arrow::Head(id)) => write!(out, r#","bind_id":"{id:#x}","flow_in":true"#),
            None => {}
        }
        out.put(r#","args":{"#);
        for (index, (name, value)) in mark.figures.iter().enumerate() {
            write!(out, r#"{}"{name}":{value}"#, if index == 0 { "" } else { "," });
        }
        out.put("}}");
    }

    fn count(&mut self, at: Point, counter: Counter, value: f64, out: &mut Output) {
        let name = quoted(&[counter.name, &self.counter_suffixes[at.location]].concat());
        let value = Value::from(value);
        write!(self.start(at, out), r#","ph":"C","name":{name},"args":{{"value":{value}}}}}"#);
    }
}
