//! Advice on what single functions do: computing, allocating, I/O and sleeping.

use tau_text::{bytes, count, plural, time};

use super::AdviceKind as Kind;
use super::advisor::{Advisor, Candidate, NOTABLE};
use super::functions::{Doing, Id, NOBODY};
use super::language::{self, fitting};
use super::thread::Cause;
use crate::io::{Fault, FaultKind};
use crate::memory::{self, Trend};
use crate::{Named, share};

/// A heap that grows is named from this size up.
const LARGE_HEAP: u64 = 32 << 20;

/// An estimate of fewer allocations does not explain the allocator's time.
const MANY_BLOCKS: u64 = 100;

/// About what a byte costs even in a large read or write.
const NS_PER_BYTE: f64 = 1.0;

/// Only so many of the largest causes can be notable.
const LOOKED_AT: usize = 24;

impl Advisor<'_> {
    pub fn of_work(&self) -> Vec<Candidate> {
        let growth = self.heap_growth();
        let faults = Vec::from_iter(
            self.io.iter().flat_map(|io| &io.faults).filter_map(|it| self.io_fault(it)),
        );
        let of_cause = |&(cause, saving): &(Cause, f64)| match cause.0 {
            Doing::Allocate | Doing::PageFault | Doing::Kernel
                if growth.is_some() && !self.has_churn(cause.1) =>
            {
                None
            }
            Doing::Allocate => Some(self.churn(cause.1, saving)),
            _ => self.plain(cause, saving).map(|it| Candidate { is_plain: true, ..it }),
        };
        let plain = Vec::from_iter(self.job.savings.iter().take(LOOKED_AT).filter_map(of_cause));
        plain.into_iter().chain(faults).chain(growth).collect()
    }

    fn saving(&self, counts: impl Fn(Cause) -> bool) -> f64 {
        self.job.team.saving(&self.job.team.sums(counts), 0.0)
    }

    /// The arguments of the command that shows who calls a function.
    fn shows_callers(&self, id: Id) -> Vec<&str> {
        match self.has_paths && id != NOBODY {
            true => vec!["report", "--callers", &self.functions.named(id).name],
            false => vec!["report"],
        }
    }

    /// A function that computes for long. As in the ranking, its other work counts too, unless that may get
    /// advice of its own.
    fn hot_function(&self, id: Id) -> Candidate {
        let cause = (Doing::Compute, id);
        let is_notable = |other| {
            self.job.savings.iter().any(|it| it.0 == other && it.1 >= NOTABLE * self.job.team.wall)
        };
        let saving =
            self.saving(|it| it == cause || it.1 == id && it.0.is_own_work() && !is_notable(it));
        let (callee, half) = (self.callee(cause), self.total(cause) / 2.0);
        let callees = self.details.callees.iter().filter(|it| it.0.0 == cause);
        let callee = callee.filter(|_| callees.map(|it| it.1.0).sum::<f64>() > half);
        let own_remedy = match self.details.calls.get(&id) {
            Some(1) => "Make it faster.",
            None | Some(0) if self.caller(id).is_none() => "Make it faster.",
            _ => "Call it less often, or make it faster.",
        };
        let (inside, remedy) = match callee.map(|it| (self.name(it.0), it.0, it.1 > half)) {
            Some((name, callee, true)) if self.functions.is_construct(callee) => {
                (format!(", most of it in {name}"), "Call it less often, or make that faster.")
            }
            Some((_, callee, _)) if self.functions.is_construct(callee) => {
                (String::new(), own_remedy)
            }
            Some((name, _, true)) => {
                (format!(", most of it in {name}"), "Call that less often, or with less data.")
            }
            Some((name, _, false)) => (
                format!(", most of it in library functions such as {name}"),
                "Call those less often, or with less data.",
            ),
            None => (String::new(), own_remedy),
        };
        let remedy = match self.functions.named(id).name.starts_with('[') {
            true => "Its functions have no names, since it has no symbols.",
            false => remedy,
        };
        let evidence = match callee.is_some() && self.has_paths {
            true => vec!["report", "--tree"],
            false => self.shows_callers(id),
        };
        let caller = self.caller(id).map(|it| format!(" It runs inside {}.", self.name(it)));
        let (name, part, caller) =
            (self.name(id), self.of_wall(saving), caller.unwrap_or_default());
        let text = format!("{name} takes {part}{inside}. {remedy}{caller}");
        self.candidate(Kind::HotFunction, id, saving, text, &evidence)
    }

    /// A function that takes long, with no fault that we know.
    fn plain(&self, cause: Cause, saving: f64) -> Option<Candidate> {
        let (id, part) = (cause.1, self.of_wall(saving));
        let name = self.name(id);
        let callers = &self.shows_callers(id)[..];
        let (kind, text, evidence): (_, _, &[&str]) = match cause.0 {
            Doing::Compute if id != NOBODY => return Some(self.hot_function(id)),
            Doing::PageFault => {
                let text = format!(
                    "{name} touches new memory, and the kernel takes {part} to provide it. Use less memory, reuse it, or use huge pages."
                );
                (Kind::NewMemory, text, &["report", "--tree"])
            }
            Doing::Kernel if id != NOBODY => {
                let text = format!(
                    "{name} spends {part} in the kernel, on page faults or system calls. Reuse memory, or make fewer such calls."
                );
                (Kind::HotFunction, text, callers)
            }
            Doing::Io => {
                let call =
                    self.callee(cause).map_or("calls on files".to_owned(), |it| self.name(it.0));
                let text = format!(
                    "{name} spends {part} in {call}. Move less data, or do it while other work goes on."
                );
                (Kind::SlowIo, text, &["io"])
            }
            _ if let Some(candidate) = self.blocking_poll(cause, saving) => return Some(candidate),
            Doing::Input => {
                let text = format!(
                    "{name} waits for the other end of a socket, a pipe or a terminal for {part}. The time is spent there, unless requests can overlap."
                );
                (Kind::SlowInput, text, &["io"])
            }
            Doing::Blocked if id != NOBODY => {
                let text = format!(
                    "{name} is off the CPU for {part}, as in a sleep, a `poll` or a wait for a child process. Wait for the event itself, or work meanwhile."
                );
                (Kind::Blocked, text, callers)
            }
            // A program that hardly does anything else is waiting for work.
            Doing::Blocked if saving < 0.8 * self.wall => {
                let text = format!(
                    "{name} sleeps or is blocked for {part}. To see where, record with `--sample=CPU_TIME,BLOCKTIME`."
                );
                (Kind::Blocked, text, callers)
            }
            _ => return None,
        };
        Some(self.candidate(kind, id, saving, text, evidence))
    }

    /// The advice for a cause that is mostly blocking inside a poll.
    pub fn blocking_poll(&self, (doing, id): Cause, saving: f64) -> Option<Candidate> {
        let in_polls = self.details.blocked_in_polls.get(&id);
        in_polls.filter(|&&it| doing.is_outside() && it > saving / 2.0)?;
        let text = format!(
            "{} blocks its worker inside a poll, for {}. Await an async call there, or move it to `spawn_blocking`.",
            self.name(id),
            self.of_wall(saving)
        );
        Some(self.candidate(Kind::BlockingPoll, id, saving, text, &["async"]))
    }

    fn allocations_of(&self, id: Id) -> Option<&memory::Function> {
        let is_it = |it: &&memory::Function| self.id_of(&it.function.name, &it.function.file) == id;
        self.memory.as_ref()?.functions.iter().find(is_it)
    }

    fn has_churn(&self, id: Id) -> bool {
        self.allocations_of(id).is_some_and(|it| it.trend == Some(Trend::Churn))
    }

    fn churn(&self, id: Id, saving: f64) -> Candidate {
        let (function, name, part) =
            (self.functions.named(id), self.name(id), self.of_wall(saving));
        // Samples of the heap are taken by size, and can miss thousands of small blocks beside a large one.
        let is_exact = self.memory.as_ref().is_some_and(|it| it.exact);
        let least = if is_exact { 2 } else { MANY_BLOCKS };
        let found = self.details.allocated.get(&id).filter(|it| it.blocks >= least);
        let what = found.map_or(format!("{name} allocates and frees memory"), |it| {
            let size = bytes(share(it.bytes as f64, it.blocks as f64).round());
            let about = if is_exact { "" } else { "about " };
            format!("{name} makes {about}{} of {size} on average", plural(it.blocks, "allocation"))
        });
        let text = format!(
            "{what}, and the allocator takes {part}. {}",
            fitting(language::CHURN, function)
        );
        let evidence: &[&str] = match found {
            Some(_) => &["memory", "--sort", "allocations"],
            None => &["report", "--bottom-up"],
        };
        let mut candidate = self.candidate(Kind::AllocationChurn, id, saving, text, evidence);
        let busiest =
            |it: &memory::Function| Named { line: it.busiest_line, ..it.function.clone() };
        candidate.set_line(self.allocations_of(id).map(busiest).as_ref());
        candidate
    }

    /// The function that holds most of a large heap, and was still adding to it at the end.
    fn heap_growth(&self) -> Option<Candidate> {
        let memory = self.memory.as_ref()?;
        let growing = memory.functions.iter().filter(|it| it.trend == Some(Trend::Grows));
        let grower = growing.max_by_key(|it| it.figures.end_bytes)?;
        let (held, processes) = (grower.figures.end_bytes, memory.process_count.max(1) as u64);
        let part = share(held as f64, memory.total.peak_bytes as f64).min(1.0);
        (held / processes >= LARGE_HEAP && part >= 0.5).then_some(())?;
        let id = self.id_of(&grower.function.name, &grower.function.file);
        let saving = part
            * self.saving(|it| {
                matches!(it.0, Doing::PageFault | Doing::Kernel) || it == (Doing::Allocate, id)
            });
        let text = format!(
            "{} holds {} at the end, and was still adding to that. Free what is no longer needed, or put a limit on it.",
            self.name(id),
            bytes(held as f64),
        );
        let mut candidate =
            self.candidate(Kind::HeapGrowth, id, saving, text, &["memory", "--sort", "end"]);
        candidate.set_line(Some(&grower.function));
        Some(candidate)
    }

    fn io_fault(&self, fault: &Fault) -> Option<Candidate> {
        let id = self.id_of(&fault.function.name, &fault.function.file);
        let cause = (Doing::Io, id);
        let all = self.total(cause);
        let avoidable = fault.time.min(all) - fault.calls.bytes as f64 * NS_PER_BYTE;
        let saving = self.saving(|it| it == cause) * share(avoidable.max(0.0), all);
        let (name, calls, took) = (self.name(id), count(fault.calls.calls), time(fault.time));
        let (kind, text) = match fault.kind {
            FaultKind::TinyCalls => {
                let (verb, remedy) = match fault.is_write {
                    true => ("writes", language::TINY_WRITES),
                    false => ("reads", language::TINY_READS),
                };
                let (size, remedy) =
                    (bytes(fault.calls.mean_size()), fitting(remedy, &fault.function));
                (
                    Kind::TinyIo,
                    format!(
                        "{name} makes {calls} {verb} of {size} on average, which take {took}. {remedy}"
                    ),
                )
            }
            FaultKind::FrequentSyncs => (
                Kind::FrequentSyncs,
                format!(
                    "{name} syncs a file {calls} times, which takes {took}. Sync once for a batch of records."
                ),
            ),
            FaultKind::RepeatedOpens => (
                Kind::RepeatedOpens,
                format!(
                    "{name} opens the same file {calls} times, which takes {took}. Keep it open."
                ),
            ),
            // The ranks' times say more about this one than their bytes do.
            FaultKind::OneRank => return None,
        };
        // Whatever else is done for each open, such as a read and a close, goes with it.
        let saving =
            if kind == Kind::RepeatedOpens { self.saving(|it| it == cause) } else { saving };
        let mut candidate = self.candidate(kind, id, saving, text, &["io"]);
        candidate.set_line(Some(&fault.function));
        Some(candidate)
    }
}

impl Candidate {
    /// Takes the line of a call from another answer, if that is about the same function.
    fn set_line(&mut self, at: Option<&Named>) {
        let function = &mut self.advice.function;
        function.line = at
            .filter(|it| it.name == function.name && it.line > 0)
            .map_or(function.line, |it| it.line);
    }
}
