//! Scopes.

use std::ops::Deref;

use tau::Context;

use crate::launch::{Ends, begin_idle, is_recording, on_worker};

/// A [`rayon::Scope`] whose [`spawn`](Self::spawn) carries the open timers along.
pub struct Scope<'a, 'scope> {
    inner: &'a rayon::Scope<'scope>,
    ends: &'a Ends,
}

impl<'scope> Scope<'_, 'scope> {
    /// [`rayon::Scope::spawn`], with `work` under the timers that are open here.
    #[inline]
    pub fn spawn(&self, work: impl FnOnce(&Scope<'_, 'scope>) + Send + 'scope) {
        if !is_recording() {
            return self.inner.spawn(|inner| work(&Scope { inner, ends: &Ends::new() }));
        }
        let (launcher, ends) = (Context::current(), self.ends.clone());
        self.inner.spawn(move |inner| ends.run(launcher, || work(&Scope { inner, ends: &ends })));
    }
}

impl<'scope> Deref for Scope<'_, 'scope> {
    type Target = rayon::Scope<'scope>;

    fn deref(&self) -> &Self::Target {
        self.inner
    }
}

impl std::fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}

/// [`rayon::scope`], with `body` and all that it spawns under the timers that launched them.
#[inline]
pub fn scope<'scope, R: Send>(body: impl FnOnce(&Scope<'_, 'scope>) -> R + Send) -> R {
    if is_recording() && on_worker() {
        return in_place_scope(body);
    }
    let ends = &Ends::new();
    if !is_recording() {
        return rayon::scope(|inner| body(&Scope { inner, ends }));
    }
    let launcher = Context::current();
    ends.wait(|| rayon::scope(|inner| ends.run(launcher, || body(&Scope { inner, ends }))))
}

/// [`rayon::in_place_scope`], with all that `body` spawns under the timers that launched it.
#[inline]
pub fn in_place_scope<'scope, R>(body: impl FnOnce(&Scope<'_, 'scope>) -> R) -> R {
    let ends = &Ends::new();
    let (result, _wait) = rayon::in_place_scope(|inner| {
        (body(&Scope { inner, ends }), is_recording().then(|| begin_idle(on_worker())))
    });
    ends.draw_edges();
    result
}

/// [`tau::carry`] for the closures of rayon's own `scope` and `Scope::spawn`.
///
/// It changes no type, but the thread that waits for the scope does not count as idle. It is
/// for `cargo tau`.
#[doc(hidden)]
#[inline]
pub fn carry_scoped<'scope, R>(
    work: impl FnOnce(&rayon::Scope<'scope>) -> R,
) -> impl FnOnce(&rayon::Scope<'scope>) -> R {
    let launcher = Context::current();
    move |scope| launcher.run(|| work(scope))
}
