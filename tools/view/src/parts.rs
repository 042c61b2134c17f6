//! The pieces of data that the page asks for by name. `types.rs` lists them with their types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tau_analysis::matrix::{self, Communication, Matrix};
use tau_model::{Problem, ProblemKind, Run};

/// Parts by name.
#[derive(Clone, Default)]
pub struct Parts(BTreeMap<String, Vec<u8>>);

impl Parts {
    pub fn json(&mut self, name: impl Into<String>, value: &impl Serialize) {
        let bytes = serde_json::to_vec(value).expect("parts have no maps with compound keys");
        self.0.insert(name.into(), bytes);
    }

    /// Adds numbers that the page uses as a `Float64Array`, without parsing.
    pub fn column(&mut self, name: impl Into<String>, values: impl Iterator<Item = f64>) {
        self.0.insert(name.into(), values.flat_map(f64::to_le_bytes).collect());
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
    }

    pub fn set_problems(&mut self, problems: &[Problem]) {
        let warning = |problem: &Problem| Warning { kind: problem.kind, text: problem.to_string() };
        self.json("problems", &problems.iter().map(warning).collect::<Vec<_>>());
    }

    pub fn problems(&self) -> serde_json::Result<Vec<Problem>> {
        let warnings: Vec<Warning> = serde_json::from_slice(self.get("problems").unwrap_or(b"[]"))?;
        Ok(warnings.into_iter().map(|Warning { kind, text }| Problem::new(kind, text)).collect())
    }

    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }
}

impl FromIterator<(String, Vec<u8>)> for Parts {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(parts: I) -> Self {
        Self(parts.into_iter().collect())
    }
}

/// The name of an enum's variant in JSON, with spaces for its underscores.
pub fn words(variant: &impl Serialize) -> String {
    let json = serde_json::to_value(variant).unwrap_or_default();
    json.as_str().unwrap_or_default().replace('_', " ")
}

/// The unit of a metric.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Ns,
    Count,
    Bytes,
}

impl From<tau_model::Unit> for Unit {
    fn from(unit: tau_model::Unit) -> Self {
        match unit {
            tau_model::Unit::Nanoseconds => Self::Ns,
            tau_model::Unit::Count => Self::Count,
            tau_model::Unit::Bytes => Self::Bytes,
        }
    }
}

/// A number of calls, and their value without and with their callees.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Cost {
    pub calls: u64,
    pub exclusive: f64,
    pub inclusive: f64,
}

/// A thread or a logical track.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Thread {
    id: String,
    node: u32,
    name: String,
    host: String,
}

impl Thread {
    pub fn of(run: &Run, index: usize) -> Self {
        let (location, host) = (&run.locations[index], run.process_of(index).host.clone());
        Self {
            id: location.id.to_string(),
            node: location.id.node,
            name: location.name.clone(),
            host,
        }
    }
}

/// The communication matrix.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Traffic {
    /// Each end of a pair is the first of this many ranks.
    block: u32,
    pairs: Vec<Pair>,
}

/// What one rank sent to another.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Pair {
    from: u32,
    to: u32,
    messages: u64,
    bytes: u64,
}

impl Traffic {
    /// A matrix that stays small enough for a page, however many ranks talk to each other.
    pub fn collector() -> Matrix {
        Matrix::limited_to(256 * 256)
    }
}

impl From<Communication> for Traffic {
    fn from(Communication { block, pairs, .. }: Communication) -> Self {
        let pair =
            |matrix::Pair { from, to, messages, bytes, .. }| Pair { from, to, messages, bytes };
        Self { block, pairs: pairs.into_iter().map(pair).collect() }
    }
}

/// Some advice, and the state of the page that shows its evidence.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Finding {
    pub topic: &'static str,
    pub text: String,
    /// Fields of `page/state.js`. All others are reset.
    pub evidence: BTreeMap<&'static str, String>,
}

impl Finding {
    pub fn new(topic: &'static str, text: String, view: &str, function: &str) -> Self {
        let evidence = [("view", view.to_owned()), ("fn", function.to_owned())].into();
        Self { topic, text, evidence }
    }

    pub fn with(mut self, field: &'static str, value: impl Into<String>) -> Self {
        self.evidence.insert(field, value.into());
        self
    }
}

/// Something that went wrong while the run was recorded or read.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Problem"))]
pub struct Warning {
    #[serde(with = "Kind")]
    #[cfg_attr(test, ts(as = "String"))]
    kind: ProblemKind,
    text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ProblemKind", rename_all = "snake_case")]
enum Kind {
    Damaged,
    Partial,
    Repaired,
    Lost,
    Note,
}
