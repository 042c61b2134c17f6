//! The page formats the figures that it works out itself, such as those of a range of the timeline.
//! It must write them as the commands do.

use tau_model::Unit;
use tau_testkit::{command, stdout_of, tool};

#[test]
fn the_page_writes_figures_as_the_commands_do() {
    let Some(node) = tool("node") else { return };
    // These lie on both sides of each place where the unit or the number of decimals changes.
    let digits = [0.0, 1.0, 1.01, 1.0234, 2.5, 6.5432, 9.9949, 9.9951, 9.9996, -4.123];
    let values = (-5..17).flat_map(|power| digits.map(|digits| digits * 10_f64.powi(power)));
    let cases =
        Vec::from_iter(values.flat_map(|value| {
            [Unit::Nanoseconds, Unit::Bytes, Unit::Count].map(|unit| (value, unit))
        }));
    let name = |unit| match unit {
        Unit::Nanoseconds => "ns",
        Unit::Bytes => "bytes",
        Unit::Count => "count",
    };
    let table = Vec::from_iter(cases.iter().map(|&(value, unit)| (value, name(unit))));
    let script = format!(
        "import {{ inUnit }} from './page/format.js';
        for (const [value, unit] of {}) console.log(inUnit(value, unit));",
        serde_json::to_string(&table).unwrap()
    );
    let mut node = command(node, env!("CARGO_MANIFEST_DIR").as_ref());
    // The commands keep to ASCII.
    let shown = stdout_of(node.args(["--input-type=module", "--eval", &script])).replace('µ', "u");
    assert_eq!(shown.lines().count(), cases.len());
    for (shown, (value, unit)) in shown.lines().zip(cases) {
        assert_eq!(shown, tau_text::value(value, unit), "{value} {unit:?}");
    }
}
