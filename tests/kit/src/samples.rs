//! A run of samples whose figures are known by construction.

use std::fs;
use std::path::Path;

use tau_model::Unit;
use tau_model::samples::file::*;

/// Writes a sample file in which one thread spends 100 ms in `outer`, and another spends 200 ms in
/// `inner` called from `outer`. Both are kernel functions, because those can be named without a
/// binary. A second source, `faults`, has no samples.
pub fn write(folder: &Path, inner: &str) {
    let source =
        |name: &str, unit, rate| Record::Source { name: name.into(), unit, rate, in_kernel: true };
    let mut records = vec![
        source("CPU_TIME", Unit::Nanoseconds, Rate::Frequency(1000)),
        source("faults", Unit::Count, Rate::Period(10)),
    ];
    for (number, name) in (1..).zip(["outer", inner]) {
        let context = Context { kernel: number, ..Context::default() };
        let (origin, count) =
            (Origin { thread: number - 1, context, ..Origin::default() }, u64::from(number) * 100);
        records.extend([
            Record::Module { path: format!("{KERNEL_FUNCTION}{name}").into(), fingerprint: 0 },
            Record::Word(Word { outer: number - 1, address: 0, value: Code::new(number, 0) }),
            Record::Thread { pid: 1, tid: number, name: String::new() },
            Record::Samples { origin, count, weight: count * 1_000_000 },
        ]);
    }
    let mut bytes = MAGIC.to_vec();
    records.iter().for_each(|record| record.write(&mut bytes));
    fs::create_dir_all(folder).expect("the folder is made");
    fs::write(folder.join("1.samples"), bytes).expect("the file is written");
}
