//! smol's crates. A task's key is its allocation, and an executor's is its state.

use super::{Files, Rule, TRUSTED, needed, optional, replace, start, when};

const RAW: Files = &["raw.rs", "header.rs"];
const RUNNABLE: Files = &["runnable.rs"];

/// Any executor that is made of `Runnable`s. Its queue is whatever the function that schedules them uses.
pub const ASYNC_TASK: &[Rule] = &[
    needed(&[start(
        RUNNABLE,
        "Schedule<M> for / fn schedule",
        "let _wake = rf::schedule(rf::key(runnable.ptr.as_ptr()), self);",
    )]),
    needed(&[start(
        RUNNABLE,
        "pub fn run(self)",
        "let requeue: rf::Requeue = |task| unsafe {
            Self { ptr: NonNull::new_unchecked(task as *mut ()), _marker: PhantomData }.schedule()
        };
        let Some(_poll) = rf::offer(rf::key(self.ptr.as_ptr()), requeue) else {
            mem::forget(self);
            return true;
        };",
    )]),
    needed(&[replace(RAW, "fn run", "<F as Future>::poll(~)", "rf::catching(|| $0)")]),
    needed(&[replace(RAW, "fn run", "let mut future_dropped = false;", "rf::suspend(); $0")]),
    needed(&[start(RAW, "fn drop_future", "rf::end(ptr); let _destructors = rf::program();")]),
    needed(&[start(RAW, "fn clone_waker", "rf::clone_waker(ptr);")]),
    needed(&[replace(
        &["task.rs"],
        "fn poll_task",
        "let output = output.read();",
        "rf::join(ptr); $0",
    )]),
];

const ROOT: Files = &["lib.rs"];

pub const ASYNC_EXECUTOR: &[Rule] = &[
    needed(&[start(ROOT, "impl State / fn notify", "rf::move_task(rf::key(self));")]),
    needed(&[replace(
        ROOT,
        "async fn run",
        "let ~ = Runner::new(~);",
        "$0 let executor = rf::key(runner.state) as usize;",
    )]),
    // Neither side of this `or` is ever cancelled, so it must not count as a `select!`.
    needed(&[replace(
        ROOT,
        "async fn run",
        "future.or(run_forever).await",
        "let (mut future, mut run_forever) = (core::pin::pin!(future), core::pin::pin!(run_forever));
        future::poll_fn(move |cx| {
            let _loop = rf::drive_in(executor as rf::Key, cx);
            if let Poll::Ready(output) = future.as_mut().poll(cx) { return Poll::Ready(output); }
            let _trusted = rf::executor();
            run_forever.as_mut().poll(cx)
        })
        .await",
    )]),
    // The generator only says whose queue to steal from.
    optional(&[replace(
        ROOT,
        "async fn run",
        "fastrand::Rng::new()",
        "{ let _trusted = rf::executor(); $0 }",
    )]),
    // A tick must poll one task, so it goes on until it has found the one that was picked.
    needed(&[
        when(
            "match self.queue.pop()",
            replace(ROOT, "fn try_tick", "runnable.run();", FINISH_TICK),
        ),
        when(
            "match self.state().queue.pop()",
            replace(ROOT, "fn try_tick", "runnable.run();", FINISH_OLD_TICK),
        ),
    ]),
    needed(&[
        when("match self.queue.pop()", replace(ROOT, "fn tick", "runnable.run();", FINISH_TICK)),
        when(
            "match self.state().queue.pop()",
            replace(ROOT, "fn tick", "runnable.run();", FINISH_OLD_TICK),
        ),
    ]),
    optional(&[
        start(ROOT, "pub fn spawn", TRUSTED),
        start(ROOT, "fn drop", TRUSTED),
        start(ROOT, "impl ~ Runner / fn new", TRUSTED),
    ]),
];

const FINISH_TICK: &str =
    "$0 while rf::is_seeking() && self.queue.pop().map(Runnable::run).is_ok() {}";
const FINISH_OLD_TICK: &str =
    "$0 while rf::is_seeking() && self.state().queue.pop().map(Runnable::run).is_ok() {}";

pub const ASYNC_IO: &[Rule] = &[
    needed(&[start(
        &["driver.rs"],
        "pub fn block_on",
        "let (_block_on, future) = rf::block_on(future, true);",
    )]),
    // The thread of the reactor is started here, and so counts as a worker.
    optional(&[start(&["driver.rs"], "fn unparker", TRUSTED)]),
    optional(&[start(
        &["reactor.rs"],
        "fn insert_timer",
        "rf::set_timer(when.saturating_duration_since(Instant::now())); let _trusted = rf::executor();",
    )]),
    optional(&[start(&["reactor.rs"], "fn remove_timer", TRUSTED)]),
];
