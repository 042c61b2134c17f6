//! Metrics worked out from others, such as `CPI = cycles / instructions`.

use std::str::FromStr;

use crate::error::{Error, Result, choices};
use crate::{Figures, MetricInfo, metrics};

/// The formulas that apply whenever a run has their inputs. Of two with one name, the first is taken.
const BUILT_IN: [&str; 13] = [
    "CPI = cycles / instructions",
    "instr/call = instructions / calls",
    "cache miss% = 100 * cache-misses / cache-references",
    "cache miss% = 100 * PAPI_L3_TCM / PAPI_L3_TCA",
    "L1d miss% = 100 * L1-dcache-load-misses / L1-dcache-loads",
    "L1d miss% = 100 * PAPI_L1_DCM / PAPI_L1_DCA",
    "L1d miss% = 100 * PAPI_L1_LDM / PAPI_L1_DCR",
    "L2 miss% = 100 * PAPI_L2_TCM / PAPI_L2_TCA",
    "LLC miss% = 100 * LLC-load-misses / LLC-loads",
    "LLC miss% = 100 * PAPI_L3_LDM / PAPI_L3_DCR",
    "dTLB miss% = 100 * dTLB-load-misses / dTLB-loads",
    "mispredict% = 100 * branch-misses / branches",
    "mispredict% = 100 * PAPI_BR_MSP / PAPI_BR_INS",
];

/// A derived metric as the user writes it: `name = expression`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula {
    name: String,
    expression: String,
}

impl FromStr for Formula {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text.split_once('=').map(|(name, expression)| (name.trim(), expression.trim())) {
            Some((name, expression)) if !name.is_empty() && !expression.is_empty() => {
                Ok(Self { name: name.to_owned(), expression: expression.to_owned() })
            }
            _ => Err("write it as 'name = a / b'".to_owned()),
        }
    }
}

#[derive(Clone, Debug)]
enum Step {
    Number(f64),
    Calls,
    Metric(String),
    Operator(char),
}

/// A formula for one run's metrics, in postfix order.
#[derive(Clone, Debug)]
pub struct Derived {
    /// Its name.
    pub name: String,
    steps: Vec<Step>,
}

/// The built-in formulas that `metrics` allow, and the user's.
pub(super) fn compile_all(formulas: &[Formula], metrics: &[MetricInfo]) -> Result<Vec<Derived>> {
    let built_in = BUILT_IN.iter().filter_map(|text| text.parse::<Formula>().ok());
    let built_in = built_in.filter(|known| formulas.iter().all(|own| own.name != known.name));
    let mut possible: Vec<_> = built_in.filter_map(|known| known.compile(metrics).ok()).collect();
    possible.dedup_by(|later, earlier| later.name == earlier.name);
    let own = formulas.iter().map(|formula| formula.compile(metrics));
    possible.into_iter().map(Ok).chain(own).collect()
}

fn precedence(operator: char) -> u8 {
    match operator {
        '*' | '/' => 2,
        '+' | '-' => 1,
        _ => 0,
    }
}

impl Formula {
    /// Dijkstra's shunting yard, so that no depth of brackets can overflow the stack.
    fn compile(&self, metrics: &[MetricInfo]) -> Result<Derived> {
        let fail = |cause: String| Error(format!("cannot derive {}: {cause}", self.name));
        let (mut steps, mut held) = (Vec::new(), Vec::new());
        let (mut rest, mut wants_operand) = (self.expression.as_str(), true);
        while let Some(next) = rest.chars().next() {
            let mut length = 1;
            match (wants_operand, next) {
                (true, '(') => held.push('('),
                (true, _) => {
                    let (step, taken) = operand(rest, metrics).map_err(fail)?;
                    steps.push(step);
                    (length, wants_operand) = (taken, false);
                }
                (false, ')' | '+' | '-' | '*' | '/') => {
                    let binds = |op: &mut char| *op != '(' && precedence(*op) >= precedence(next);
                    steps.extend(std::iter::from_fn(|| held.pop_if(binds)).map(Step::Operator));
                    if next != ')' {
                        held.push(next);
                        wants_operand = true;
                    } else if held.pop().is_none() {
                        return Err(fail("a ) closes nothing".to_owned()));
                    }
                }
                (false, _) => return Err(fail(format!("expected + - * or / before {rest}"))),
            }
            rest = rest[length..].trim_start();
        }
        if wants_operand || held.contains(&'(') {
            return Err(fail(format!("{} ends too soon", self.expression)));
        }
        steps.extend(held.into_iter().rev().map(Step::Operator));
        Ok(Derived { name: self.name.clone(), steps })
    }
}

/// The longest operand that `text` starts with, and its length. Names may hold `-` and `/`, so
/// only the run's metrics can tell where one ends.
fn operand(text: &str, metrics: &[MetricInfo]) -> std::result::Result<(Step, usize), String> {
    let names = || metrics.iter().map(|metric| metric.name.as_str());
    let longest = names().map(str::len).max().unwrap_or(0) + 64;
    let breaks = text.match_indices([' ', '+', '-', '*', '/', '(', ')']).map(|(at, _)| at);
    let ends: Vec<_> = breaks.chain([text.len()]).take_while(|&end| end <= longest).collect();
    let step = |word: &str| match (metrics::position(names(), word), word.parse::<f64>()) {
        (Some(metric), _) => Some(Step::Metric(metrics[metric].name.clone())),
        (_, Ok(number)) if number.is_finite() => Some(Step::Number(number)),
        _ => word.eq_ignore_ascii_case("calls").then_some(Step::Calls),
    };
    ends.iter().rev().find_map(|&end| Some((step(&text[..end])?, end))).ok_or_else(|| {
        let word = text.split([' ', '+', '*', '/', ')']).find(|word| !word.is_empty());
        let known = choices(names().chain(["calls"]));
        format!("{} is no number or metric; there are {known}", word.unwrap_or(text))
    })
}

impl Derived {
    /// Whether any metric that it uses is an estimate in this row.
    pub fn is_estimate(&self, figures: &Figures) -> bool {
        let is_estimate = |name| figures.metrics.get(name).is_some_and(|v| v.counted.is_some());
        self.steps.iter().any(|step| matches!(step, Step::Metric(name) if is_estimate(name)))
    }

    /// The value for a row's exclusive figures, unless it is undefined there.
    pub fn of(&self, figures: &Figures) -> Option<f64> {
        let mut stack = Vec::new();
        for step in &self.steps {
            let value = match step {
                Step::Number(number) => *number,
                Step::Calls => figures.covered_calls() as f64,
                Step::Metric(name) => {
                    figures.metrics.get(name).filter(|v| v.counted != Some(0.0))?.exclusive
                }
                Step::Operator(operator) => {
                    let (right, left): (f64, f64) = (stack.pop()?, stack.pop()?);
                    match operator {
                        '+' => left + right,
                        '-' => left - right,
                        '*' => left * right,
                        _ => left / right,
                    }
                }
            };
            stack.push(Some(value).filter(|value| value.is_finite())?);
        }
        stack.pop()
    }
}

#[cfg(test)]
mod tests {
    use tau_model::Unit;

    use super::*;
    use crate::Values;

    fn derive(expression: &str) -> Result<Option<f64>> {
        let values = [("PAPI_TOT_CYC", 600.0), ("page-faults", 8.0), ("cpu/event=0x3c/", 0.0)];
        let metrics = values.map(|(name, _)| MetricInfo {
            name: name.into(),
            unit: Unit::Count,
            counted: None,
            is_from_sites: false,
        });
        let values = values.map(|(name, exclusive)| {
            (name.into(), Values { exclusive, inclusive: 1.0, ..Values::default() })
        });
        let figures =
            Figures { calls: 4, metrics: crate::ByName::from_iter(values), ..Figures::default() };
        let formula: Formula = format!("x = {expression}").parse().unwrap();
        Ok(formula.compile(&metrics)?.of(&figures))
    }

    #[test]
    fn formulas_follow_the_rules_of_arithmetic() {
        for (expression, expected) in [
            ("cycles/calls", Some(150.0)),
            ("cycles-page-faults-2", Some(590.0)),
            ("1 + 2 * (PAGE_FAULTS - calls) / 1e-1", Some(81.0)),
            ("cycles / 10 / -6", Some(-10.0)),
            ("1 / (cycles / cpu/event=0x3c/)", None),
        ] {
            assert_eq!(derive(expression), Ok(expected), "{expression}");
        }
        let deep = format!("{}calls{}", "(".repeat(20_000), ")".repeat(20_000));
        assert_eq!(derive(&deep), Ok(Some(4.0)));
    }

    #[test]
    fn mistakes_are_named() {
        for (expression, cause) in [
            (
                "cycles / instructions",
                "instructions is no number or metric; there are PAPI_TOT_CYC",
            ),
            ("cycles /", "ends too soon"),
            ("(cycles", "ends too soon"),
            ("cycles)", "closes nothing"),
            ("cycles é", "expected + - * or / before é"),
        ] {
            let error = derive(expression).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
