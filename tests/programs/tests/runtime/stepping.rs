//! Stops a program after each instruction, and reads its files as a kill there would leave them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::process::{Child, ChildStdout, Stdio};

use tau_model::ProblemKind;
use tau_model::runfile::layout::header;
use tau_model::tracefile::layout::{MAX_RECORD, SLOT, header as segment};

use crate::*;

/// The size of the run file's first chunk.
const CHUNK: u64 = 64 << 10;

#[allow(unsafe_code)]
mod debugger {
    /// Makes a request that stops the process, and waits for that. False if it failed or ended.
    fn stop(request: impl FnOnce() -> libc::c_long, pid: i32) -> bool {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the result.
        request() == 0
            && unsafe { libc::waitpid(pid, &raw mut status, 0) } == pid
            && libc::WIFSTOPPED(status)
    }

    pub fn attach(pid: i32) -> bool {
        // SAFETY: the request takes no pointer.
        stop(|| unsafe { libc::ptrace(libc::PTRACE_ATTACH, pid, 0usize, 0usize) }, pid)
    }

    pub fn run_to_system_call(pid: i32) -> bool {
        // SAFETY: the request takes no pointer.
        stop(|| unsafe { libc::ptrace(libc::PTRACE_SYSCALL, pid, 0usize, 0usize) }, pid)
    }

    pub fn step(pid: i32) -> bool {
        // SAFETY: the request takes no pointer.
        stop(|| unsafe { libc::ptrace(libc::PTRACE_SINGLESTEP, pid, 0usize, 0usize) }, pid)
    }
}

struct Program {
    child: Child,
    answers: BufReader<ChildStdout>,
    /// The run file and the trace file.
    paths: [PathBuf; 2],
}

impl Program {
    fn start(folder: &Path) -> Self {
        // The scripted clock replaces the system clock, which has been running since the process
        // started. So the first step jumps well ahead of it.
        let settings = "TAU_TRACE=1 TAU_SNAPSHOT=off TAU_CLOCK=system";
        let mut command = scenario(folder, "from-stdin", settings);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut program = Self { child, answers, paths: Default::default() };
        program.run("100000000000");
        let run = runfile::find_run(folder).unwrap();
        program.paths = [0, 1].map(|index| run.join(&listing(&run)[index]));
        program
    }

    fn send(&mut self, steps: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{steps}\n").as_bytes()).unwrap();
    }

    fn run(&mut self, steps: &str) {
        self.send(steps);
        self.answers.read_line(&mut String::new()).unwrap();
    }

    fn files(&self) -> [Vec<u8>; 2] {
        self.paths.each_ref().map(|path| fs::read(path).unwrap())
    }

    /// Almost fills the run file's first chunk and the trace buffer, so that the next steps make
    /// both grow.
    fn fill(&mut self) {
        let used = |run: &[u8]| u64::from_le_bytes(run.as_chunks().0[header::LENGTH]);
        // This makes the room for the slow calls below.
        self.run(&"10000000000 >0 10000000000 <0 7000000000 ".repeat(30));
        for i in 0.. {
            if used(&self.files()[0]) + 640 >= CHUNK {
                break;
            }
            self.run(&format!(">{i} <{i}"));
        }
        // Long pauses make long records, so that few fill the window.
        while let room @ 20.. = self.room_in_window() {
            self.run(&"10000000000 >0 10000000000 <0 ".repeat(room / 20));
        }
    }

    fn room_in_window(&self) -> usize {
        let [_, trace] = self.files();
        let zeros = trace[..SLOT].iter().rev().take_while(|&&byte| byte == 0).count();
        zeros.saturating_sub(MAX_RECORD)
    }
}

/// Single-steps the program until it defines the timer `end`, and returns each state that its files
/// went through.
fn states(program: &Program) -> Vec<[Vec<u8>; 2]> {
    let files = program.paths.each_ref().map(|path| fs::File::open(path).unwrap());
    let mut buffers = [vec![0; 3 * SLOT], vec![0; 3 * SLOT]];
    let mut states = vec![program.files()];
    let pid = program.child.id() as i32;
    let has_trace_open = || {
        let mut open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
        open.any(|file| {
            file.path().read_link().is_ok_and(|to| to.extension() == Some("trace".as_ref()))
        })
    };
    let mut steps = 0u64;
    loop {
        // While the trace file is open, the program computes a checksum and changes the files only
        // by system calls. Stepping through all of that would take minutes.
        steps += 1;
        match steps.is_multiple_of(256) && has_trace_open() {
            true => assert!(debugger::run_to_system_call(pid)),
            false => assert!(debugger::step(pid)),
        }
        // Readers ignore the contents of a trace buffer while it is being emptied, so only a change
        // of its header counts.
        let [old_run, old_trace] = states.last().unwrap();
        let old_header = &old_trace[..segment::BYTES];
        if u32::from(old_header[segment::THREAD_AND_FLAGS * 8 + 4]) & segment::EMPTYING != 0 {
            let mut header = [0; segment::BYTES];
            files[1].read_exact_at(&mut header, 0).unwrap();
            if header == old_header {
                continue;
            }
        }
        let lengths = [0, 1].map(|i| files[i].read_at(&mut buffers[i], 0).unwrap());
        let [run, trace] = [0, 1].map(|i| &buffers[i][..lengths[i]]);
        if run != old_run || trace != old_trace {
            if run.windows(7).any(|text| text == b"\x03\0\0\0end") {
                return states;
            }
            states.push([run.to_vec(), trace.to_vec()]);
        }
    }
}

#[test]
fn a_kill_at_any_instruction_leaves_files_that_agree() {
    let (folder, copy) = (tau_testkit::scratch(), tau_testkit::scratch());
    let mut program = Program::start(folder.path());
    program.fill();
    let before = read(folder.path());
    let attached = debugger::attach(program.child.id() as i32);
    program.send(">a 5 >b 7 <b 3 >b 20000 >a 1 <a <b 2 <a >end");
    let states = if attached { states(&program) } else { Vec::new() };
    program.child.kill().and_then(|()| program.child.wait()).unwrap();
    if !attached {
        return tau_testkit::skip("a process may not trace another here");
    }
    let lengths = |state: &[Vec<u8>; 2]| state.each_ref().map(Vec::len);
    assert_eq!(lengths(&states[0]), [CHUNK as usize, SLOT]);
    assert_eq!(lengths(states.last().unwrap()), [2 * CHUNK as usize, 2 * SLOT], "both grew");

    let calls = |profile: &Profile| rows(profile).values().map(|row| row.calls).sum::<u64>();
    let mut counted = calls(&before);
    for (number, state) in states.iter().enumerate() {
        for (path, bytes) in program.paths.iter().zip(state) {
            fs::write(copy.path().join(path.file_name().unwrap()), bytes).unwrap();
        }
        let (profile, folded) = (read(copy.path()), traces::folded(copy.path()));
        for problem in profile.run.problems.iter().chain(&folded.run.problems) {
            assert_eq!(problem.kind, ProblemKind::Partial, "state {number}: {problem}");
        }
        assert!((counted..=counted + 1).contains(&calls(&profile)), "state {number}");
        counted = calls(&profile);
        // An event is traced before it is counted.
        assert!((counted..=counted + 1).contains(&calls(&folded)), "state {number}");
        for (name, most) in [("a", 20_018.0), ("b", 20_008.0)] {
            let spent = rows(&profile).get(name).map_or(0.0, |row| time(row).inclusive);
            assert!((0.0..=most).contains(&spent), "state {number}: {name} took {spent}");
        }
    }
    assert_eq!(counted, calls(&before) + 4);
}
