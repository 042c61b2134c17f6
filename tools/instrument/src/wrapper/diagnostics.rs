//! Runs the compiler and holds its messages back, since they may be about our insertions.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};

use crate::paths::normalize;
use crate::rewrite::RUNTIME_CRATE;

/// How a run of the compiler ended, and the lines that it wrote to standard error.
pub struct Outcome {
    pub status: ExitStatus,
    lines: Vec<Vec<u8>>,
}

/// An error that is not a lint's.
pub struct CompilerError {
    pub message: String,
    /// The files that it points at.
    pub files: Vec<PathBuf>,
}

impl Outcome {
    /// With `announces`, Cargo hears at once of each file that the compiler has finished, and can
    /// start on the crates that need only this one's metadata.
    pub fn of(mut command: Command, announces: bool) -> io::Result<Self> {
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let mut lines = Vec::new();
        for line in BufReader::new(child.stderr.take().expect("it was piped")).split(b'\n') {
            let line = line?;
            if !line.starts_with(br#"{"$message_type":"artifact""#) {
                lines.push(line);
            } else if announces {
                write_line(&line);
            }
        }
        Ok(Self { status: child.wait()?, lines })
    }

    /// Passes the messages on to Cargo.
    pub fn show(&self) {
        self.lines.iter().for_each(|line| write_line(line));
    }

    fn mentions(&self, words: &[&str]) -> bool {
        let lines = self.lines.iter().map(|line| String::from_utf8_lossy(line));
        lines.into_iter().any(|line| words.iter().all(|word| line.contains(word)))
    }

    /// Whether a message points into the source. Its offsets and quotes are then those of our copy.
    pub fn points_at_source(&self) -> bool {
        self.mentions(&[r#""byte_start""#])
    }

    /// Whether the crate's own panic handler clashes with that of the standard library, which the
    /// runtime has brought in through a timed dependency.
    pub fn has_two_panic_handlers(&self) -> bool {
        self.mentions(&["E0152", RUNTIME_CRATE])
    }

    pub fn errors(&self) -> Vec<CompilerError> {
        let is_lint =
            |it: &Diagnostic| it.code.as_ref().is_some_and(|code| !code.code.starts_with('E'));
        let diagnostics = self.lines.iter().filter_map(|line| serde_json::from_slice(line).ok());
        let errors = diagnostics.filter(|it: &Diagnostic| {
            it.level == DiagnosticLevel::Error
                && !is_lint(it)
                && !it.message.starts_with("aborting due to")
        });
        errors
            .map(|error| CompilerError { files: files_of(&error), message: error.message })
            .collect()
    }
}

pub fn write_line(line: &[u8]) {
    let _ = io::stderr().write_all(&[line, b"\n"].concat());
}

/// The files that an error points at, including through macros. If a future is not `Send`, the
/// files in the error's notes count too, because a timer in one of those may be the cause.
fn files_of(error: &Diagnostic) -> Vec<PathBuf> {
    let notes = error.children.iter().filter(|_| error.message.contains("between threads"));
    let spans = error.spans.iter().chain(notes.flat_map(|note| &note.spans));
    let callers = |span| {
        std::iter::successors(Some(span), |span: &&DiagnosticSpan| {
            Some(&span.expansion.as_ref()?.span)
        })
    };
    let absolute = |span: &DiagnosticSpan| std::path::absolute(&span.file_name).ok();
    spans.flat_map(callers).filter_map(absolute).map(|file| normalize(&file)).collect()
}
