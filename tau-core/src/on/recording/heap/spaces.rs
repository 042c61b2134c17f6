//! Memory spaces other than the heap, such as a GPU's. An adapter reports every block of those.

use std::iter::successors;

use tau_model::runfile::layout::{heap, kind, pair, row};

use super::blocks::Block;
use super::ledger::Ledger;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::recorder::Recorder;
use crate::on::recording::row::Row;
use crate::on::recording::thread::RecorderGuard;
use crate::on::storage::process;
use crate::on::storage::region::Region;
use crate::on::storage::state;
use crate::on::system::cell::Link;
use crate::on::system::clock;
use crate::on::system::table::Key;

struct Space {
    /// The region that names it.
    name: u32,
    ledger: Ledger,
    earlier: Option<&'static Space>,
}

static LATEST: Link<Space> = Link::none();

/// Makes a forked child start afresh.
pub fn forget() {
    LATEST.set(None);
}

fn find(name: &Region) -> Option<&'static Space> {
    successors(LATEST.get(), |space| space.earlier).find(|space| space.name == name.id)
}

#[cold]
fn create(name: &Region) -> Option<&'static Space> {
    let process = &mut *process::lock();
    find(name).or_else(|| {
        let ledger = Ledger::new(kind::SPACE, heap::EXACT | pair(0, name.id), process)?;
        let space = process.arena.keep(Space { name: name.id, ledger, earlier: LATEST.get() })?;
        LATEST.set(Some(space));
        Some(space)
    })
}

/// Records a block under the innermost timer, and with `has_stack` under the native stack too.
pub fn allocated(name: &Region, address: usize, size: u64, has_stack: bool) -> Option<()> {
    let recorder = RecorderGuard::enter().filter(|_| address != 0 && size < Block::MAX_SIZE)?;
    let (space, born) = (find(name).or_else(|| create(name))?, clock::rough());
    let stack = if has_stack { recorder.native_stack().place() } else { 0 };
    let row = row_of(&recorder, name.id, pair(recorder.current().detail().place, stack))?;
    space.ledger.note_size(born);
    space.ledger.add(Block { address, size, count: 1, is_counted_once: true, born, row }, 0)
}

/// Takes a block away, and returns whether the space had it.
pub fn freed(name: &Region, address: usize) -> bool {
    local::notice_fork();
    let Some(Space { ledger, .. }) = find(name).filter(|_| state::is_recording()) else {
        return false;
    };
    let (_inside, now) = (IgnoreProbes::as_missed(), clock::rough());
    ledger.note_size(now);
    ledger.remove(address).is_some()
}

fn row_of(recorder: &Recorder, space: u32, site: u64) -> Option<&'static Row> {
    let mut hash = site ^ u64::from(space).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    while let Some(row) = recorder.rows[row::SPACE as usize].get(Key::new(hash)) {
        if (row.key.get(), row.figures[row::heap::SPACE].get()) == (site, space.into()) {
            return Some(row);
        }
        hash = hash.wrapping_add(1);
    }
    let row = Row::default();
    row.key.set(site);
    row.figures[row::heap::SPACE].set(space.into());
    recorder.add_row(row::SPACE, Key::new(hash), row)
}
