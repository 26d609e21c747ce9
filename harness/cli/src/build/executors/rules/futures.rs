//! The futures crates. A `LocalPool` is made of a `FuturesUnordered`, whose futures count as tasks. Such
//! a task's key is its node, and an executor's is its queue of ready nodes.

use super::{Files, Rule, SELECT, TRUSTED, branch, needed, optional, replace, start, wrap};

/// An `AtomicWaker` does not clone a waker that it has already, though the task waits anew.
pub const CORE: &[Rule] = &[needed(&[start(
    &["task/__internal/atomic_waker.rs"],
    "pub fn register",
    "rf::clone_waker(waker.data());",
)])];

pub const UTIL: &[&[Rule]] = &[TASKS, SELECTS, LOCKS];

const UNORDERED: Files = &["stream/futures_unordered/mod.rs"];
const NODE: Files = &["stream/futures_unordered/task.rs"];
const POLL_NEXT: &str = "Stream for FuturesUnordered / fn poll_next";

const TASKS: &[Rule] = &[
    needed(&[start(UNORDERED, "pub fn push", TRUSTED)]),
    needed(&[replace(
        UNORDERED,
        "pub fn push",
        "let ptr = self.link(task);",
        "$0 rf::spawn(rf::key(ptr), rf::key(&*self.ready_to_run_queue));",
    )]),
    needed(&[start(
        UNORDERED,
        POLL_NEXT,
        "let _loop = rf::drive_in(rf::key(&*self.ready_to_run_queue), cx); let _trusted = rf::executor();",
    )]),
    // A held future is taken to be pending. It must not count as polled, or the stream could return
    // `Pending` before it has polled each of those that are ready.
    needed(&[replace(UNORDERED, POLL_NEXT, "let res = ", "let mut is_held = false; $0 'held:")]),
    needed(&[replace(
        UNORDERED,
        POLL_NEXT,
        "future.poll(&mut cx)",
        "let task = waker.data();
        let requeue: rf::Requeue = |task| unsafe {
            Task::waker_ref(&mem::ManuallyDrop::new(Arc::from_raw(task as *const Task<Fut>))).wake_by_ref()
        };
        let Some(_poll) = rf::offer(task, requeue) else { is_held = true; break 'held Poll::Pending };
        let result = $0;
        if result.is_ready() { rf::end(task); }
        result",
    )]),
    needed(&[replace(UNORDERED, POLL_NEXT, "polled += 1;", "if !is_held { $0 }")]),
    needed(&[start(UNORDERED, "fn release_task", "rf::end(rf::key(&*task));")]),
    needed(&[start(NODE, "fn wake_by_ref(arc_self: &Arc<Self>)", "let _wake = rf::wake(rf::key(&**arc_self));")]),
    optional(&[start(NODE, "fn clone_arc_raw", "rf::clone_waker(data);")]),
    needed(&[start(&["async_await/poll.rs"], "Future for PollOnce / fn poll", "let _probe = rf::probe();")]),
];

const SELECT_FUNCTIONS: Files =
    &["future/select.rs", "future/select_all.rs", "future/select_ok.rs", "future/try_select.rs"];
const JOIN_FUNCTIONS: Files =
    &["future/join.rs", "future/join_all.rs", "future/try_join.rs", "future/try_join_all.rs"];
const MACROS: Files = &["async_await/select_mod.rs", "async_await/join_mod.rs"];

/// `select!` and `join!` are procedural macros, which take all that they call from one module. They are
/// given this one in its place.
const FOR_MACROS: &str = "pub mod woven {
    pub use super::*;
    pub mod future {
        pub use crate::future::*;
        use core::task::{Context, Poll};
        pub fn poll_fn<T>(mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> impl Future<Output = T> {
            crate::future::poll_fn(move |cx| { let _select = rf::select(); poll(cx) })
        }
        pub enum FutureExt {}
        impl FutureExt {
            pub fn poll_unpin<F: Future + Unpin>(branch: &mut F, cx: &mut Context<'_>) -> Poll<F::Output> {
                if rf::skips_branch(cx) { Poll::Pending } else { core::pin::Pin::new(branch).poll(cx) }
            }
        }
    }
}";

/// Futures that are polled side by side within one task.
const SELECTS: &[Rule] = &[
    needed(&[start(&["lib.rs"], "pub mod __private", FOR_MACROS)]),
    needed(&[replace(MACROS, "", "$crate::__private", "$0::woven")]),
    needed(&[start(
        &["async_await/random.rs"],
        "pub fn shuffle",
        "if rf::order_branches(slice) { return; }",
    )]),
    optional(&[
        start(JOIN_FUNCTIONS, "fn poll", SELECT),
        start(SELECT_FUNCTIONS, "fn poll", SELECT),
        branch(SELECT_FUNCTIONS, "fn poll", "b.poll_unpin(cx)"),
        branch(SELECT_FUNCTIONS, "fn poll", "b.try_poll_unpin(cx)"),
        branch(SELECT_FUNCTIONS, "fn poll", "f.poll_unpin(cx)"),
        branch(SELECT_FUNCTIONS, "fn poll", "f.try_poll_unpin(cx)"),
    ]),
];

const MUTEX: Files = &["lock/mutex.rs"];
const LOCK: &str =
    "rf::poll_lock(self.mutex.as_ref().map(|it| rf::Lock::exclusive(&it.state)), cx, |cx| { $0 })";

/// A mutex's key is its state.
const LOCKS: &[Rule] = &[optional(&[
    wrap(MUTEX, "Future for MutexLockFuture / fn poll", LOCK),
    wrap(MUTEX, "Future for OwnedMutexLockFuture / fn poll", LOCK),
    start(MUTEX, "fn unlock", "rf::release(rf::key(&self.state));"),
])];

const LOCAL_POOL: Files = &["local_pool.rs"];

pub const EXECUTOR: &[Rule] = &[
    needed(&[start(
        LOCAL_POOL,
        "pub fn block_on<",
        "let (_block_on, f) = rf::block_on(f, false);",
    )]),
    needed(&[start(
        LOCAL_POOL,
        "pub fn run_until",
        "let (_block_on, future) = rf::block_on(future, true);",
    )]),
    needed(&[
        start(LOCAL_POOL, "pub fn run(~)", TRUSTED),
        start(LOCAL_POOL, "pub fn try_run_one", TRUSTED),
        start(LOCAL_POOL, "pub fn run_until_stalled", TRUSTED),
    ]),
];
