//! Works out PAPI's postfix formulas, such as `N0|N1|2|*|+|`, in which `N0` is the first event.

/// A sum of multiples of the events, plus a constant.
struct Sum {
    factors: Vec<f64>,
    constant: f64,
}

impl Sum {
    fn as_number(&self) -> Option<f64> {
        self.factors.iter().all(|&factor| factor == 0.0).then_some(self.constant)
    }

    fn times(mut self, number: f64) -> Self {
        self.factors.iter_mut().chain([&mut self.constant]).for_each(|part| *part *= number);
        self
    }

    fn plus(mut self, other: Self) -> Self {
        self.factors.iter_mut().zip(other.factors).for_each(|(mine, theirs)| *mine += theirs);
        self.constant += other.constant;
        self
    }
}

/// The factor of each event, if the formula is a sum of their multiples. Only such a value can be
/// added up over calls.
pub fn factors(postfix: &str, events: usize) -> Option<Vec<f64>> {
    let mut stack = Vec::<Sum>::new();
    for word in postfix.split('|').map(str::trim).filter(|word| !word.is_empty()) {
        let mut sum = Sum { factors: vec![0.0; events], constant: 0.0 };
        if let Some(number) = word.strip_prefix('N') {
            *sum.factors.get_mut(number.parse::<usize>().ok()?)? = 1.0;
        } else if let Ok(number) = word.parse() {
            sum.constant = number;
        } else {
            let (right, left) = (stack.pop()?, stack.pop()?);
            sum = match (word, left.as_number(), right.as_number()) {
                ("+", ..) => left.plus(right),
                ("-", ..) => left.plus(right.times(-1.0)),
                ("*", _, Some(number)) => left.times(number),
                ("*", Some(number), _) => right.times(number),
                ("/", _, Some(number)) => left.times(number.recip()),
                _ => return None,
            };
        }
        stack.push(sum);
    }
    let sum = stack.pop()?;
    (stack.is_empty() && sum.constant == 0.0).then_some(sum.factors)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sums_of_multiples_have_factors() {
        assert_eq!(factors("N0|N1|+|2|*|3|N1|*|-", 2), Some(vec![2.0, -1.0]));
        for other in ["N0|N1|*", "N0|N1|/", "N0|1|+", "N0|0|/", "N0|#|*", "N0|N1", "N2", "+", ""] {
            assert_eq!(factors(other, 2), None, "{other}");
        }
    }
}
