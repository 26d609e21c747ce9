//! tokio. A task's key is its header, and an executor's is its list of owned tasks.

use super::{Files, Rule, TRUSTED, needed, optional, replace, start, when};

const HARNESS: Files = &["runtime/task/harness.rs"];
const LIST: Files = &["runtime/task/list.rs"];
const SLEEP: Files = &["time/sleep.rs", "time/driver/sleep.rs"];
const WAKER: Files = &["runtime/task/waker.rs"];
const CURRENT_THREAD: Files = &[
    "runtime/scheduler/current_thread/mod.rs",
    "runtime/scheduler/current_thread.rs",
    "runtime/basic_scheduler.rs",
];
const WORKER: Files =
    &["runtime/scheduler/multi_thread/worker.rs", "runtime/thread_pool/worker.rs"];
const MULTI_THREAD: Files = &[
    "runtime/scheduler/multi_thread/handle.rs",
    "runtime/scheduler/multi_thread/worker.rs",
    "runtime/thread_pool/worker.rs",
];
const RUNTIME: Files = &[
    "runtime/runtime.rs",
    "runtime/mod.rs",
    "runtime/handle.rs",
    "runtime/local_runtime/runtime.rs",
];
const BLOCKING: Files = &["runtime/blocking/pool.rs"];
const LOCAL_SET: Files = &["task/local.rs"];
const COOP: Files = &["task/coop/mod.rs", "runtime/coop.rs", "coop.rs"];

pub const TOKIO: &[&[Rule]] = &[TASKS, EXECUTORS, AWAITS];

const SHARED_LIST: &str = "impl<S: 'static> OwnedTasks<S>";
const LOCAL_LIST: &str = "impl<S: 'static> LocalOwnedTasks<S>";
const NEW_TASK: &str = "let (task, notified, join) = ~;";

/// The life of a task.
const TASKS: &[Rule] = &[
    needed(&[replace(
        LIST,
        SHARED_LIST,
        NEW_TASK,
        "$0 rf::spawn(rf::key(task.header()), rf::key(self));",
    )]),
    // A `LocalSet` may move with its list inside it, so that list is known by its id.
    needed(&[start(
        LIST,
        LOCAL_LIST,
        "pub(crate) fn racefuzz_key(&self) -> rf::Key { u64::from(self.id) as usize as rf::Key }",
    )]),
    needed(&[replace(
        LIST,
        LOCAL_LIST,
        NEW_TASK,
        "$0 rf::spawn(rf::key(task.header()), self.racefuzz_key());",
    )]),
    needed(&[replace(
        &["runtime/task/mod.rs"],
        "fn unowned",
        NEW_TASK,
        "$0 rf::spawn_blocking(rf::key(task.header()));",
    )]),
    // A held task keeps the reference that its poll would have used up, and goes back as if it had yielded.
    needed(&[start(
        HARNESS,
        "fn poll(self)",
        "let requeue: rf::Requeue = |task| unsafe {
            let this = Self::from_raw(NonNull::new_unchecked(task as *mut Header));
            this.core().scheduler.yield_now(Notified(this.get_new_task()))
        };
        let Some(_poll) = rf::offer(rf::key(self.header()), requeue) else { return };",
    )]),
    needed(&[replace(
        &["runtime/task/core.rs"],
        "fn poll",
        "future.poll(~)",
        "rf::catching(|| $0)",
    )]),
    needed(&[start(&["runtime/task/state.rs"], "fn transition_to_idle", "rf::suspend();")]),
    needed(&[start(HARNESS, "fn cancel_task", "let _destructors = rf::program();")]),
    needed(&[start(HARNESS, "fn complete(self)", "rf::end(rf::key(self.header()));")]),
    needed(&[start(HARNESS, "fn release(&self)", TRUSTED)]),
    needed(&[replace(
        HARNESS,
        "fn try_read_output",
        "dst = ~;",
        "$0 rf::join(rf::key(self.header()));",
    )]),
    needed(&[start(HARNESS, "fn remote_abort", "let _abort = rf::abort(rf::key(self.header()));")]),
    needed(&[start(WAKER, "fn wake_by_val", "let _wake = rf::wake(ptr);")]),
    needed(&[start(WAKER, "fn wake_by_ref", "let _wake = rf::wake(ptr);")]),
    needed(&[start(WAKER, "fn clone_waker", "rf::clone_waker(ptr);")]),
];

/// The loops that poll tasks, and the code around them that is trusted.
const EXECUTORS: &[Rule] = &[
    needed(&[start(
        RUNTIME,
        "pub fn block_on",
        "let (_block_on, future) = rf::block_on(future, true);",
    )]),
    optional(&[start(
        &["future/block_on.rs"],
        "fn block_on",
        "let (_block_on, f) = rf::block_on(f, true);",
    )]),
    needed(&[start(&["runtime/builder.rs"], "pub fn build(~)", TRUSTED)]),
    optional(&[start(RUNTIME, "fn drop", TRUSTED), start(CURRENT_THREAD, "fn drop", TRUSTED)]),
    needed(&[
        replace(CURRENT_THREAD, "fn block_on", "let waker = ~ (&context.handle);", DRIVE_BY_HANDLE),
        replace(CURRENT_THREAD, "fn block_on", "let waker = context.handle ~;", DRIVE_BY_HANDLE),
        replace(
            CURRENT_THREAD,
            "fn block_on",
            "let waker = context.spawner ~;",
            "$0 let _loop = rf::drive(rf::key(&context.spawner.shared.owned));",
        ),
    ]),
    needed(&[
        start(CURRENT_THREAD, "fn spawn", TRUSTED),
        start(CURRENT_THREAD, "fn spawn_local", TRUSTED),
    ]),
    needed(&[start(WORKER, RUN_WORKER, TRUSTED)]),
    needed(&[
        when(
            "worker.handle.shared",
            start(
                WORKER,
                RUN_WORKER,
                "let _loop = rf::drive(rf::key(&worker.handle.shared.owned));",
            ),
        ),
        when(
            "worker.shared",
            start(WORKER, RUN_WORKER, "let _loop = rf::drive(rf::key(&worker.shared.owned));"),
        ),
    ]),
    needed(&[start(MULTI_THREAD, "fn bind_new_task", TRUSTED)]),
    optional(&[start(WORKER, "fn close(&self)", TRUSTED)]),
    needed(&[start(BLOCKING, "fn spawn_task", TRUSTED), start(BLOCKING, "fn spawn", TRUSTED)]),
    needed(&[start(BLOCKING, "fn shutdown(&mut self, timeout: Option<Duration>)", TRUSTED)]),
    needed(&[start(LOCAL_SET, "fn spawn", TRUSTED)]),
    needed(&[start(LOCAL_SET, "fn tick", TRUSTED)]),
    needed(&[
        when(
            "local_state.owned",
            start(
                LOCAL_SET,
                POLL_LOCAL_SET,
                "let _loop = rf::drive_in(self.context.shared.local_state.owned.racefuzz_key(), cx);",
            ),
        ),
        when(
            "context.owned",
            start(
                LOCAL_SET,
                POLL_LOCAL_SET,
                "let _loop = rf::drive_in(self.context.owned.racefuzz_key(), cx);",
            ),
        ),
    ]),
    needed(&[
        when(
            "local_state.owned",
            start(
                LOCAL_SET,
                POLL_RUN_UNTIL,
                "let _loop = rf::drive_in(self.local_set.context.shared.local_state.owned.racefuzz_key(), cx);",
            ),
        ),
        when(
            "context.owned",
            start(
                LOCAL_SET,
                POLL_RUN_UNTIL,
                "let _loop = rf::drive_in(self.local_set.context.owned.racefuzz_key(), cx);",
            ),
        ),
    ]),
];

const DRIVE_BY_HANDLE: &str = "$0 let _loop = rf::drive(rf::key(&context.handle.shared.owned));";
const RUN_WORKER: &str = "fn run(worker: Arc<Worker>)";
const POLL_LOCAL_SET: &str = "Future for LocalSet / fn poll";
const POLL_RUN_UNTIL: &str = "Future for RunUntil / fn poll";

const SET_TIMER: &str = "rf::set_timer(deadline.saturating_duration_since(Instant::now()));";

/// What a task can wait for. Any await that draws on the budget may return `Pending`.
const AWAITS: &[Rule] = &[
    needed(&[start(COOP, "fn poll_proceed", "if rf::is_preempted(cx) { return Poll::Pending; }")]),
    needed(&[start(COOP, "fn made_progress", "rf::ready_await();")]),
    needed(&[start(COOP, "fn with_unconstrained", "let _probe = rf::probe();")]),
    optional(&[replace(&["task/yield_now.rs"], "", "context::defer(~);", "rf::defer(cx); $0")]),
    optional(&[
        replace(
            &["sync/mutex.rs"],
            "",
            "self.s.acquire(1)",
            "rf::Lock::exclusive(&self.s).around($0)",
        ),
        replace(
            &["sync/rwlock.rs"],
            "",
            "self.s.acquire(1)",
            "rf::Lock::shared(&self.s).around($0)",
        ),
        replace(
            &["sync/rwlock.rs"],
            "",
            "self.s.acquire(self.mr)",
            "rf::Lock::exclusive(&self.s).around($0)",
        ),
        replace(
            &["sync/rwlock.rs"],
            "",
            "self.s.acquire(self.mr as usize)",
            "rf::Lock::exclusive(&self.s).around($0)",
        ),
    ]),
    needed(&[start(&["sync/batch_semaphore.rs"], "fn release", "rf::release(rf::key(self));")]),
    // A `watch` spreads its receivers over several queues at random, which no program can see.
    optional(&[replace(
        &["sync/watch.rs"],
        "fn notified",
        "crate::runtime::context::thread_rng_n(~)",
        "({ let _trusted = rf::executor(); $0 })",
    )]),
    optional(&[
        start(SLEEP, "fn new_timeout", SET_TIMER),
        start(SLEEP, "fn reset", SET_TIMER),
        start(SLEEP, "fn reset_without_reregister", SET_TIMER),
    ]),
    needed(&[replace(
        &["macros/select.rs"],
        "",
        "let mut is_pending = false;",
        "let _select = $rf::select(); $0",
    )]),
    needed(&[replace(
        &["macros/select.rs"],
        "",
        "let branch;",
        "if $rf::skips_branch(cx) { return ::core::task::Poll::Pending; } $0",
    )]),
    needed(&[replace(
        &["macros/join.rs", "macros/try_join.rs"],
        "",
        "let mut is_pending = false;",
        "let _join = $rf::select(); $0",
    )]),
    needed(&[replace(
        &["macros/select.rs"],
        "",
        "$crate::macros::support::thread_rng_n(BRANCHES)",
        "$rf::first_branch(BRANCHES).unwrap_or_else(|| $0)",
    )]),
];
