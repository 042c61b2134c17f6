//! The futex calls that Rust's standard library, parking_lot and C++'s atomics make through `syscall`.
//!
//! They are made only when a thread must sleep or be woken. A reader tells from the stack what was waited for.

use std::ffi::{c_int, c_long};

use tau_model::{Role, WaitKind, sites};

use super::releases::{self, Family};
use super::section::unrecorded;
use super::wait::{Function, Wait, signal};
use crate::on::system::cell::{Flag, Word};
use crate::on::system::statics;

pub static IS_WATCHED: Flag = Flag::new();

static WAIT: Function =
    Function::new(sites::FUTEX_WAIT, WaitKind::Lock, Role::Wait, Family::Futexes);

/// For the words that parking_lot's threads sleep on: such a word's address, and that of the lock.
static PARKED_ON: [[Word; 2]; 1024] = [const { [const { Word::new(0) }; 2] }; 1024];

#[inline(always)]
pub fn futex([word, operation, value, ..]: [usize; 6], call: impl FnOnce() -> c_long) -> c_long {
    let command = operation as c_int & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME);
    let [parked, lock] = &PARKED_ON[releases::index_of(word, PARKED_ON.len())];
    match command {
        _ if !IS_WATCHED.get() => {}
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET | libc::FUTEX_LOCK_PI => {
            let may_be_parked = command == libc::FUTEX_WAIT && value as u32 == 1;
            let key = may_be_parked.then(|| parking_lot_key(word)).flatten();
            if let Some(key) = key {
                lock.set(key as u64);
                parked.publish(word as u64);
            } else if parked.get() == word as u64 {
                parked.set(0);
            }
            let wait = Wait::begin(&WAIT, key.unwrap_or(word));
            return if wait.is_some() { call() } else { unrecorded(call) };
        }
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET | libc::FUTEX_UNLOCK_PI => {
            let is_parked = parked.acquire() == word as u64;
            signal(Family::Futexes, if is_parked { lock.get() as usize } else { word });
        }
        _ => {}
    }
    call()
}

/// A thread of parking_lot's sleeps on a thread-local word, and keeps the address of the lock just before
/// that. With any other layout this finds no static, and the lock is known by the place of the call.
fn parking_lot_key(word: usize) -> Option<usize> {
    statics::thread_local_before(word, 4 * size_of::<usize>()).filter(|&key| key > 0xffff)
}
