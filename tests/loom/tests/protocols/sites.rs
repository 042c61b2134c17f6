//! One thread decides on a site while another reaches it.

use loom::thread::spawn;

use crate::atomic::{explore, shared};
use crate::on::cell::{Hook, Word};

/// A site, whose functions read what the runtime set up before it turned the site on.
type Site = Hook<Word, (), Option<u64>>;

fn new_site() -> &'static Site {
    shared(Hook::new(|_, ()| None))
}

#[test]
fn a_site_that_is_not_selected_never_seems_to_be() {
    explore(|| {
        let site = new_site();
        let probe = spawn(move || assert!(!site.is_on(|| false)));
        site.set(None);
        site.mark_decided();
        probe.join().unwrap();
    });
}

#[test]
fn a_probe_that_finds_a_site_armed_finds_the_runtime_ready() {
    explore(|| {
        let (site, runtime) = (new_site(), shared(Word::new(0)));
        let probe = spawn(move || {
            let is_on = site.is_on(|| false);
            let seen = site.get().unwrap()(runtime, ());
            assert!(seen == Some(1) || seen.is_none() && !is_on);
        });
        runtime.set(1);
        site.set(Some(|runtime, ()| Some(runtime.get())));
        site.mark_decided();
        probe.join().unwrap();
    });
}
