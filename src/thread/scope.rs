//! Threads that borrow from their spawner.

#![allow(unsafe_code)]

use std::panic::{Location, RefUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem};

use parking_lot::Mutex;
use racefuzz_core::engine::{ActorId, ActorKind};

use super::child::{Child, Packet};
use super::{Builder, ScopedJoinHandle};
use crate::debug::opaque_debug;
use crate::rt;

/// Calls `f` with a scope for threads that borrow, and waits for all of them.
///
/// # Panics
///
/// If `f` does, or a thread that was not joined by hand.
#[track_caller]
pub fn scope<'env, F, T>(f: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    let Some(run) = rt::current() else { return real_scope(f) };
    let family = Family { run: run.serial(), ..Family::default() };
    let scope = Scope { members: Members::Virtual(&family) };
    let result = rt::catch(|| f(&scope));
    // Nothing may unwind from here until the last child has ended, not even teardown.
    while let Some(child) = family.next_child() {
        run.join(child, Location::caller(), |_| {});
    }
    let has_panics = family.panics.load(Relaxed) > 0;
    if has_panics {
        run.with_run(|run, actor| run.fail_scope(actor));
    }
    let value = result.unwrap_or_else(|payload| std::panic::resume_unwind(payload));
    run.unwind_if_over();
    assert!(!has_panics, "a scoped thread panicked");
    value
}

#[track_caller]
fn real_scope<'env, F, T>(f: F) -> T
where
    F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
{
    let mut home = None;
    let home = &mut home;
    std::thread::scope(move |real| {
        let home = home;
        // SAFETY: only lifetimes change. `std` keeps its scope until all its threads have ended,
        // and `home` and `'env` last longer still. `f` works for every `'scope`, so nothing that
        // names the one that it is given gets out.
        let real = unsafe { &*std::ptr::from_ref(real).cast::<std::thread::Scope<'_, 'env>>() };
        f(home.insert(Scope { members: Members::Real(real) }))
    })
}

/// [`std::thread::Scope`].
pub struct Scope<'scope, 'env: 'scope> {
    /// Both lifetimes are invariant, as in the real scope.
    members: Members<'scope, 'env>,
}

enum Members<'scope, 'env> {
    Real(&'scope std::thread::Scope<'scope, 'env>),
    Virtual(&'scope Family),
}

/// The virtual threads of one scope.
#[derive(Default)]
struct Family {
    run: u64,
    /// Those that the scope has yet to wait for.
    children: Mutex<Vec<ActorId>>,
    /// How many have panicked without that being taken by a join.
    panics: Arc<AtomicUsize>,
}

impl Family {
    fn next_child(&self) -> Option<ActorId> {
        self.children.lock().pop()
    }
}

impl RefUnwindSafe for Family {}

impl<'scope> Scope<'scope, '_> {
    /// Starts a thread that may borrow whatever outlives the scope.
    ///
    /// # Panics
    ///
    /// If the thread cannot be made; [`Builder::spawn_scoped`] returns that as an error.
    #[track_caller]
    pub fn spawn<F, T>(&'scope self, f: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        Builder::new().spawn_scoped(self, f).expect("failed to spawn thread")
    }
}

impl Builder {
    /// Starts the thread in `scope`, unless the system has no room for it.
    #[track_caller]
    pub fn spawn_scoped<'scope, 'env, F, T>(
        self,
        scope: &'scope Scope<'scope, 'env>,
        f: F,
    ) -> io::Result<ScopedJoinHandle<'scope, T>>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let family = match &scope.members {
            Members::Virtual(family) => *family,
            Members::Real(real) => {
                return self.into_real().spawn_scoped(real, f).map(ScopedJoinHandle::of_real);
            }
        };
        let run = rt::current().filter(|run| run.serial() == family.run);
        let run =
            run.ok_or_else(|| io::Error::other("this scope belongs to a run, and the caller not"))?;
        let packet = Packet::new(Some(Arc::clone(&family.panics)));
        let theirs = Arc::clone(&packet);
        let main: Box<dyn FnOnce() + 'scope> = Box::new(move || theirs.deliver(rt::catch(f)));
        // SAFETY: the thread joins the family before anything else runs, and `scope` is not left
        // until every member has finished, by when `main` has been called or dropped. If one never
        // finishes, the stack with `scope` on it is leaked, and neither is ever resumed.
        let main = unsafe { mem::transmute::<Box<dyn FnOnce() + 'scope>, Box<dyn FnOnce()>>(main) };
        let at = Location::caller();
        let (child, thread) =
            Child::spawn(run, ActorKind::Thread, self.name, self.stack_size, packet, main, at)?;
        family.children.lock().push(child.id.actor);
        Ok(ScopedJoinHandle::of_virtual(child, thread))
    }
}

opaque_debug!(Scope<'_, '_>);
