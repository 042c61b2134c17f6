//! One thread adds to a table, which grows, while another looks things up.

use loom::thread::spawn;

use crate::atomic::{explore, shared};
use crate::on::cell::{Link, Word};
use crate::on::memory::Arena;
use crate::on::table::{Key, Table};

/// Adds a word that is given its value just before, as a timer is made before it is added.
fn add(table: &Table<Word>, key: u64, arena: &mut Arena) {
    let value = shared(Word::new(0));
    value.set(key);
    table.insert(Key::new(key), value, arena).unwrap();
}

/// These all belong in the same entry, so the later ones must be searched for.
const KEYS: [u64; 3] = [1 << 40, 2 << 40, 3 << 40];

/// The table grows at each of its first two keys.
fn look_while_it_grows<const BEFORE: usize, const WANTED: usize>() {
    let (table, mut arena) = (shared(Table::new()), Arena::new());
    KEYS[..BEFORE].iter().for_each(|&key| add(table, key, &mut arena));
    let reader = spawn(move || {
        let key = KEYS[WANTED];
        assert!(table.get(Key::new(key)).is_none_or(|value| value.get() == key));
    });
    add(table, KEYS[BEFORE], &mut arena);
    reader.join().unwrap();
    assert!(KEYS[..=BEFORE].iter().all(|&key| table.get(Key::new(key)).is_some()));
}

#[test]
fn a_reader_finds_a_whole_value_under_its_own_key_or_nothing() {
    explore(look_while_it_grows::<0, 0>);
    explore(look_while_it_grows::<1, 0>);
    explore(look_while_it_grows::<1, 1>);
}

#[test]
fn while_a_table_does_not_grow_no_older_value_is_missed() {
    explore(|| {
        let (table, mut arena) = (shared(Table::new()), Arena::new());
        KEYS[..2].iter().for_each(|&key| add(table, key, &mut arena));
        let reader = spawn(move || {
            assert_eq!(table.get(Key::new(KEYS[1])).map(Word::get), Some(KEYS[1]));
            assert!(table.get(Key::new(KEYS[2])).is_none_or(|value| value.get() == KEYS[2]));
        });
        add(table, KEYS[2], &mut arena);
        reader.join().unwrap();
    });
}

#[test]
fn what_a_link_leads_to_is_whole() {
    explore(|| {
        let (link, value) = (shared(Link::<Word>::none()), shared(Word::new(0)));
        let reader = spawn(move || assert!(link.get().is_none_or(|value| value.get() == 7)));
        value.set(7);
        link.set(Some(value));
        reader.join().unwrap();
    });
}
