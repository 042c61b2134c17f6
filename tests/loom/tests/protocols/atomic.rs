//! Atomics that have the size and the `const` constructors of the real ones, which loom's lack.
//!
//! At an address that is watched, an atomic is paired with one of loom's, which numbers the values
//! that were stored. Number 0 means whatever the memory itself holds.

use core::ops::Range;
pub use core::sync::atomic::Ordering;

use real::cell::RefCell;
use real::rc::Rc;
use real::vec::Vec;

#[derive(Default)]
struct Model {
    watched: Vec<Range<usize>>,
    /// Made before any thread starts, since loom takes the making of an atomic for a write.
    spare: Vec<Rc<loom::sync::atomic::AtomicUsize>>,
    paired: Vec<(usize, Rc<loom::sync::atomic::AtomicUsize>)>,
    stored: Vec<u64>,
}

// All of loom's threads run on one real thread.
real::thread_local!(static MODEL: RefCell<Model> = RefCell::default());

/// Runs `test` once for each way in which its threads can go.
pub fn explore(test: fn()) {
    loom::model(move || {
        crate::on::os::unmap_all();
        let spare = (0..160).map(|_| Rc::default()).collect();
        MODEL.set(Model { spare, ..Model::default() });
        test();
    });
}

/// Has loom follow the atomics in a thing from now on.
pub fn watch<T: ?Sized>(thing: &T) {
    let start = core::ptr::from_ref(thing).cast::<u8>().expose_provenance();
    MODEL.with_borrow_mut(|model| model.watched.push(start..start + size_of_val(thing)));
}

/// A watched thing that lives for ever.
pub fn shared<T>(thing: T) -> &'static T {
    let thing = real::boxed::Box::leak(thing.into());
    watch(thing);
    thing
}

fn twin_of<T>(atomic: &T) -> Option<Rc<loom::sync::atomic::AtomicUsize>> {
    let address = core::ptr::from_ref(atomic).addr();
    MODEL.with_borrow_mut(|model| {
        model.watched.iter().find(|range| range.contains(&address))?;
        if !model.paired.iter().any(|pair| pair.0 == address) {
            model.paired.push((address, model.spare.pop().expect("enough spare atomics")));
        }
        model.paired.iter().find(|pair| pair.0 == address).map(|pair| pair.1.clone())
    })
}

macro_rules! atomic {
    ($name:ident$(<$T:ident>)?, $value:ty, $to_word:expr, $from_word:expr) => {
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name$(<$T>)?(core::sync::atomic::$name$(<$T>)?);

        #[allow(dead_code, reason = "the runtime does not use each of these with each type")]
        impl$(<$T>)? $name$(<$T>)? {
            pub const fn new(value: $value) -> Self {
                Self(core::sync::atomic::$name::new(value))
            }

            pub fn load(&self, order: Ordering) -> $value {
                let number = twin_of(self).map_or(0, |twin| twin.load(order));
                let stored = |index: usize| MODEL.with_borrow(|model| model.stored[index]);
                number.checked_sub(1).map(stored).map_or(self.0.load(order), $from_word)
            }

            pub fn store(&self, value: $value, order: Ordering) {
                let Some(twin) = twin_of(self) else { return self.0.store(value, order) };
                let number = MODEL.with_borrow_mut(|model| {
                    model.stored.push($to_word(value));
                    model.stored.len()
                });
                twin.store(number, order);
            }

            pub fn into_inner(self) -> $value {
                self.0.into_inner()
            }

            pub fn as_ptr(&self) -> *mut $value {
                unimplemented!("loom would not see what is done through the pointer")
            }

            pub fn swap(&self, _: $value, _: Ordering) -> $value {
                unimplemented!("no protocol that is checked here rests on it")
            }

            pub fn fetch_add(&self, _: $value, _: Ordering) -> $value {
                unimplemented!("no protocol rests on it")
            }
        }
    };
}

atomic!(AtomicBool, bool, u64::from, |word| word != 0);
atomic!(AtomicU32, u32, u64::from, |word| word as u32);
atomic!(AtomicU64, u64, u64::from, |word| word);
atomic!(AtomicPtr<T>, *mut T, |pointer: *mut T| pointer as u64, |word| word as *mut T);
