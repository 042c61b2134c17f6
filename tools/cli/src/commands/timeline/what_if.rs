//! The argument of `--what-if`.

use tau_analysis::waits::WhatIf;

use crate::common::duration;

/// Parses `FUNCTION=4x` or `FUNCTION=4x+50us`. A function's name may itself hold `=`.
pub fn parse(text: &str) -> Result<WhatIf, String> {
    let usage =
        || "write FUNCTION=4x, or FUNCTION=4x+50us to add a latency to each call".to_owned();
    let (function, change) = text.rsplit_once('=').ok_or_else(usage)?;
    let (factor, latency) = change.split_once('+').unwrap_or((change, "0"));
    let factor = factor.trim().strip_suffix(['x', 'X']).ok_or_else(usage)?;
    let speedup = factor.trim().parse().ok().filter(|speedup: &f64| *speedup > 0.0);
    let speedup = speedup.filter(|_| !function.trim().is_empty()).ok_or_else(usage)?;
    Ok(WhatIf { function: function.into(), speedup, latency_ns: duration(latency)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_a_factor_and_perhaps_a_latency() {
        let parsed = |text| parse(text).map(|w| (w.function.to_string(), w.speedup, w.latency_ns));
        assert_eq!(parsed("a::f=4x"), Ok(("a::f".into(), 4.0, 0)));
        assert_eq!(parsed("operator== = 0.5X + 1.5ms"), Ok(("operator==".into(), 0.5, 1_500_000)));
        for wrong in ["f", "=4x", "f=4", "f=0x", "f=-1x", "f=nanx", "f=4x+", "f=4x+50"] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
