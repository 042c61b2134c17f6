//! The index of a large trace is kept, and never outlives its trace or its own health.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use tau_testkit::scratch;
use tau_view::{Options, Viewer};

use crate::{fixtures, options};

#[test]
fn an_index_is_reused_until_it_or_its_trace_changes() {
    let folder = scratch();
    let (run, cache) = (folder.path().join("run"), folder.path().join("cache"));
    let options = Options { cache: Some(cache.clone()), ..options(&run) };
    let open = || {
        let totals = Viewer::open(&options).unwrap().answer("calls/totals/1000/3000/0/1").unwrap();
        let totals: serde_json::Value = serde_json::from_slice(&totals.unwrap()).unwrap();
        assert_eq!(totals["main"]["2"], serde_json::json!([2, 1200]));
        let entries = fs::read_dir(&cache).unwrap().map(Result::unwrap);
        entries.map(|e| (e.path(), e.metadata().unwrap().ino())).collect::<Vec<(PathBuf, u64)>>()
    };
    fixtures::ticking(&run, 260_000);
    let first = open();
    assert_eq!((first.len(), &open()), (1, &first));

    fs::File::options().write(true).open(&first[0].0).unwrap().set_len(1000).unwrap();
    assert_ne!(open(), first, "a damaged index is made again");

    let anchor = fs::File::options().write(true).open(run.join("traces.otf2")).unwrap();
    anchor.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(open().len(), 2, "a changed trace gets an index of its own");
}
