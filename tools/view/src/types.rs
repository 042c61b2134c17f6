//! Generates `page/types.d.ts` from the Rust types of the parts, and checks that it is up to date.

use std::collections::BTreeMap;
use std::path::Path;

use ts_rs::{Config, TS, TypeVisitor};

use crate::{comparison, lines, parts, profile, samples, scaling, source, timeline};

/// Collects the declarations of some types and of all the types that they use.
struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
    parts: String,
}

impl Declarations {
    /// `key` is a TypeScript property name, or an index signature for a family of parts.
    fn part<T: TS + 'static>(&mut self, key: &str) {
        self.parts += &format!("  {key}: {};\n", T::name(&self.config));
        self.visit::<T>();
    }
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only a type with a declaration of its own has an output path.
        if T::output_path().is_some() {
            let declaration = T::docs().unwrap_or_default() + &T::decl(&self.config);
            if let Some(known) = self.by_name.insert(T::ident(&self.config), declaration.clone()) {
                return assert_eq!(known, declaration, "two types have one name");
            }
            T::visit_dependencies(self);
        }
        T::visit_generics(self);
    }
}

fn generate() -> String {
    let config = Config::new().with_large_int("number");
    let mut all = Declarations { config, by_name: BTreeMap::new(), parts: String::new() };
    all.part::<profile::Facts>("run");
    all.part::<profile::VerdictPart>("summary");
    all.part::<Vec<parts::Warning>>("problems");
    all.part::<Vec<profile::Profile>>("profile");
    all.part::<Vec<profile::Profile>>("tracks");
    all.part::<Vec<profile::Profile>>("[thread: `profile/${string}`]");
    all.part::<Vec<profile::AsyncRow>>("futures");
    all.part::<Vec<profile::Space>>("memory");
    all.part::<Vec<profile::Space>>("[thread: `memory/${string}`]");
    all.part::<profile::IoPart>("io");
    all.part::<profile::IoPart>("[thread: `io/${string}`]");
    all.part::<Vec<profile::Latency>>("slowest");
    all.part::<profile::Waiting>("waiting");
    all.part::<parts::Traffic>("matrix");
    all.part::<samples::Sampled>("samples");
    all.part::<samples::Sampled>("[thread: `samples/${string}`]");
    all.part::<timeline::Outline>("timeline");
    all.part::<timeline::WaitsPart>("waits");
    all.part::<Vec<u64>>("[layer: `${string}/levels`]");
    all.part::<timeline::Window>("[layer: `${string}/level/${number}`]");
    all.part::<timeline::RangeTotals>("[range: `calls/totals/${string}`]");
    all.part::<comparison::Comparisons>("comparison");
    all.part::<scaling::Scaling>("scaling");
    all.part::<source::Program>("source");
    all.part::<String>("[file: `source/${number}`]");
    all.part::<lines::Lines>("lines");
    all.part::<String>("[file: `lines/${number}`]");

    let header = "// Generated from the Rust types by src/types.rs. Times are in nanoseconds.";
    let types: Vec<_> = all.by_name.into_values().collect();
    let text = format!("{header}\n\ntype Parts = {{\n{}}};\n\n{}", all.parts, types.join("\n\n"));
    text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

#[test]
fn the_pages_types_are_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("page/types.d.ts");
    if std::env::var_os("TAU_TEST_WRITE_TYPES").is_some() {
        std::fs::write(&path, generate()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == generate();
    assert!(is_current, "page/types.d.ts is stale: run this test with TAU_TEST_WRITE_TYPES=1");
}
