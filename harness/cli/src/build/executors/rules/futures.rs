//! The futures crates. A `LocalPool` is made of a `FuturesUnordered`, whose futures count as tasks. Such
//! a task's key is its node, and an executor's is its queue of ready nodes.

use super::{Files, Rule, TRUSTED, needed, optional, replace, start};

const UNORDERED: Files = &["stream/futures_unordered/mod.rs"];
const NODE: Files = &["stream/futures_unordered/task.rs"];
const POLL_NEXT: &str = "Stream for FuturesUnordered / fn poll_next";

pub const UTIL: &[Rule] = &[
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
    optional(&[start(
        &["async_await/random.rs"],
        "fn gen_index",
        "if let Some(branch) = rf::first_branch(n as u32) { return branch as usize; }",
    )]),
];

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
