//! The envelope around every command's JSON.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use tau_model::{Problem, ProblemKind};

use crate::Escaping;

/// The version of the JSON output. It increases only when a field is removed or changes its
/// meaning.
const VERSION: u32 = 1;

/// A [`Problem`] in the shape that every command's JSON gives it.
#[derive(Serialize)]
pub struct ProblemJson<'a> {
    kind: &'static str,
    text: &'a str,
    count: u64,
}

impl<'a> From<&'a Problem> for ProblemJson<'a> {
    fn from(problem: &'a Problem) -> Self {
        let kind = match problem.kind {
            ProblemKind::Damaged => "damaged",
            ProblemKind::Partial => "partial",
            ProblemKind::Repaired => "repaired",
            ProblemKind::Lost => "lost",
            ProblemKind::Note => "note",
        };
        Self { kind, text: &problem.text, count: problem.count }
    }
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    schema: String,
    version: u32,
    #[serde(flatten)]
    answer: &'a T,
    problems: Vec<ProblemJson<'a>>,
}

/// Writes `{"schema": "tau.COMMAND", "version": 1, ..., "problems": [...]}` with the fields of
/// `answer`, which must be a struct or a map, in the middle.
pub fn write_json(
    out: &mut dyn Write,
    command: &str,
    answer: &impl Serialize,
    problems: &[Problem],
) -> io::Result<()> {
    let problems = problems.iter().map(ProblemJson::from).collect();
    let envelope =
        Envelope { schema: format!("tau.{command}"), version: VERSION, answer, problems };
    // JSON itself escapes only the control characters below the space.
    let mut out = BufWriter::new(Escaping::new(out));
    serde_json::to_writer_pretty(&mut out, &envelope)?;
    writeln!(out)?;
    out.flush()
}
