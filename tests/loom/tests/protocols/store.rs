//! One thread adds blocks to a run file while another copies it, as a snapshot does.

use loom::thread::spawn;
use real::vec::Vec;
use tau_model::runfile::layout::{ALIGN, halves, header, kind};

use crate::atomic::explore;
use crate::on::memory::MAP_UNIT;
use crate::on::store::Store;

/// The text of each metadata block. The blocks must end exactly where the header says.
fn texts(file: &[u8]) -> Vec<&[u8]> {
    let word = |at: usize| u64::from_le_bytes(file[at..][..8].try_into().unwrap());
    assert_eq!(word(header::LENGTH * 8), file.len() as u64);
    let (mut at, mut texts) = (header::WORDS * 8, Vec::new());
    while at < file.len() {
        let (found, length) = halves(word(at));
        assert!(length > 0, "the block at {at} is not there");
        if found == kind::METADATA {
            assert_eq!([word(at + 8), word(at + 16)], [1, 2]);
            texts.push(&file[at + 28..][..halves(word(at + 24)).0 as usize]);
        }
        at += length as usize;
    }
    assert_eq!(at, file.len());
    texts
}

fn add_while_copied(mut store: Store) {
    let contents = store.contents();
    let reader = spawn(move || {
        let copy = contents.copy().unwrap();
        assert!([b"a", b"b"].map(|text| &text[..]).starts_with(&texts(&copy)));
    });
    for text in ["a", "b"] {
        store.add_text(kind::METADATA, [1, 2], &[&text]).unwrap();
    }
    reader.join().unwrap();
    assert_eq!(texts(&contents.copy().unwrap()), [b"a", b"b"]);
}

#[test]
fn a_copy_holds_whole_blocks_in_order() {
    explore(|| add_while_copied(Store::new(None).unwrap()));
}

#[test]
fn so_it_does_while_the_file_gains_a_chunk() {
    /// Leaves room for one block after the header and the chunk's own entry.
    const FILLER: usize = MAP_UNIT - header::WORDS * 8 - 2 * ALIGN;
    explore(|| {
        let mut store = Store::new(None).unwrap();
        let blanks = " ".repeat(FILLER - 28);
        store.add_text(kind::PROBLEM, [0, 0], &[&blanks]).unwrap();
        add_while_copied(store);
    });
}
