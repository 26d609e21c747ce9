//! What the code that is woven into an executor calls.
//!
//! This file is compiled as the module `__racefuzz` of each such crate, in whichever edition that has,
//! and with or without `std` in scope. It passes calls on to `harness/runtime/src/hooks/executors.rs`.
//! Outside a run those do nothing, and the executor behaves as it was written.

extern crate std;

use core::any::type_name;
use core::future::Future;
use core::mem::{ManuallyDrop, align_of, size_of};
use core::pin::Pin;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};
use core::time::Duration;

use self::std::sync::Arc;

/// The address by which the runtime knows a task, a lock or an executor.
pub type Key = *const ();

/// Puts a task that its executor has offered, and that has not been polled, back in the queue.
pub type Requeue = unsafe fn(Key);

/// In a hook's result: the thread goes on with its task.
const POLL: usize = 1;
/// In a hook's result: the thread must requeue the held tasks.
const REQUEUE: usize = 2;

#[repr(C)]
struct Held {
    requeue: Option<Requeue>,
    task: Key,
}

// SAFETY: these are the runtime's signatures. It follows no pointer that is not a reference here.
#[allow(improper_ctypes, reason = "the runtime only stores a `Requeue`, and gives it back")]
unsafe extern "C" {
    safe fn __racefuzz_enter_code(is_trusted: bool) -> usize;
    safe fn __racefuzz_enter_loop(executor: Key, waker: Key) -> usize;
    safe fn __racefuzz_enter_block_on(is_trusted: bool) -> usize;
    safe fn __racefuzz_enter_select() -> usize;
    safe fn __racefuzz_enter_probe() -> usize;
    safe fn __racefuzz_enter_requeue() -> usize;
    safe fn __racefuzz_enter_wake(task: Key, is_trusted: bool) -> usize;
    safe fn __racefuzz_enter_abort(task: Key) -> usize;
    safe fn __racefuzz_enter_schedule(task: Key, executor: Key) -> usize;
    safe fn __racefuzz_leave() -> usize;
    safe fn __racefuzz_next_requeue(next: &mut Held) -> usize;
    safe fn __racefuzz_spawn(task: Key, executor: Key);
    safe fn __racefuzz_offer(task: Key, requeue: Requeue) -> usize;
    safe fn __racefuzz_offer_block_on(waker: Key, requeue: Requeue) -> usize;
    safe fn __racefuzz_is_seeking() -> usize;
    safe fn __racefuzz_is_cut_short() -> usize;
    safe fn __racefuzz_pass_panic();
    safe fn __racefuzz_suspend_task() -> usize;
    safe fn __racefuzz_reach_await(waker: Key, lock: Key, is_shared: bool) -> usize;
    safe fn __racefuzz_first_branch(count: u32, branch: &mut u32) -> usize;
    safe fn __racefuzz_move_task(executor: Key);
    safe fn __racefuzz_end_task(task: Key);
    safe fn __racefuzz_join_task(task: Key);
    safe fn __racefuzz_fail_task();
    safe fn __racefuzz_ready_await();
    safe fn __racefuzz_defer(waker: Key);
    safe fn __racefuzz_clone_waker(waker: Key);
    safe fn __racefuzz_polled_lock(lock: Key, is_shared: bool, is_acquired: bool);
    safe fn __racefuzz_release_lock(lock: Key);
    safe fn __racefuzz_set_timer(nanoseconds: u64);
}

/// The key of `object`.
#[inline(always)]
pub fn key<T: ?Sized>(object: *const T) -> Key {
    object.cast()
}

/// Does what a hook's `result` asks for. True if that is to go on with the task.
#[inline(always)]
fn obey(result: usize) -> bool {
    if result & REQUEUE != 0 {
        requeue_held();
    }
    result & POLL != 0
}

#[inline(never)]
fn requeue_held() {
    let _section = Section::new(__racefuzz_enter_requeue());
    let mut next = Held { requeue: None, task: core::ptr::null() };
    while __racefuzz_next_requeue(&mut next) != 0 {
        if let Some(requeue) = next.requeue {
            // SAFETY: the task was offered with this function, and has been neither polled nor ended.
            unsafe { requeue(next.task) };
        }
    }
}

/// Something that the thread is doing until this is dropped.
#[must_use]
pub struct Section(());

impl Section {
    #[inline(always)]
    fn new(result: usize) -> Self {
        obey(result);
        Self(())
    }
}

impl Drop for Section {
    #[inline(always)]
    fn drop(&mut self) {
        obey(__racefuzz_leave());
    }
}

/// The thread runs the executor's own code.
#[inline(always)]
pub fn executor() -> Section {
    Section::new(__racefuzz_enter_code(true))
}

/// The thread runs the program's code.
#[inline(always)]
pub fn program() -> Section {
    Section::new(__racefuzz_enter_code(false))
}

/// The thread is in the loop of `executor`, which is no future.
#[inline(always)]
pub fn drive(executor: Key) -> Section {
    Section::new(__racefuzz_enter_loop(executor, core::ptr::null()))
}

/// The thread polls `executor`, which is a future itself.
#[inline(always)]
pub fn drive_in(executor: Key, context: &Context<'_>) -> Section {
    Section::new(__racefuzz_enter_loop(executor, context.waker().data()))
}

/// The thread polls the branches of a `select!`.
#[inline(always)]
pub fn select() -> Section {
    Section::new(__racefuzz_enter_select())
}

/// The thread polls a future once, and the program looks at whether that was ready.
#[inline(always)]
pub fn probe() -> Section {
    Section::new(__racefuzz_enter_probe())
}

/// The thread wakes `task`.
#[inline(always)]
pub fn wake(task: Key) -> Section {
    Section::new(__racefuzz_enter_wake(task, true))
}

/// The thread aborts `task`.
#[inline(always)]
pub fn abort(task: Key) -> Section {
    Section::new(__racefuzz_enter_abort(task))
}

/// The thread gives `task`, which may be new, to the function that `schedules` it.
#[inline(always)]
pub fn schedule<S>(task: Key, schedules: &S) -> Section {
    Section::new(__racefuzz_enter_schedule(task, queue_of(schedules)))
}

/// The key of the queue that a function `schedules` tasks on, unless [`move_task`] says otherwise. It
/// is the first pointer that the function has captured. Without one the queue is a static, and the
/// function's type stands for it.
#[inline(always)]
fn queue_of<S>(schedules: &S) -> Key {
    /// No address is so low, but tags and lengths are.
    const FIRST_PAGE: usize = 4096;
    let has_words = align_of::<S>() >= align_of::<Key>();
    let words = if has_words { size_of::<S>() / size_of::<Key>() } else { 0 };
    // SAFETY: the word is there and aligned. It may be padding, which a volatile read gives as it is.
    let word = |index| unsafe { key(schedules).cast::<Key>().add(index).read_volatile() };
    let pointer = (0..words).map(word).find(|word| word.addr() >= FIRST_PAGE);
    pointer.unwrap_or(key(type_name::<S>()))
}

/// The thread is offered `task`. None if it must go back to the executor without polling that.
#[inline(always)]
pub fn offer(task: Key, requeue: Requeue) -> Option<Polling> {
    obey(__racefuzz_offer(task, requeue)).then(|| Polling(()))
}

/// The poll of a task, which lasts until this is dropped.
#[must_use]
pub struct Polling(());

impl Drop for Polling {
    #[inline(always)]
    fn drop(&mut self) {
        drop(Section(()));
        if std::thread::panicking() {
            __racefuzz_pass_panic();
        }
    }
}

/// Whether the thread has held a task, and has yet to be offered the one that it is to poll instead.
#[inline(always)]
pub fn is_seeking() -> bool {
    __racefuzz_is_seeking() != 0
}

/// Whether a `select!` must take its next branch to be pending. It must after an await of this poll has
/// returned `Pending` only because the runtime wanted that, or a branch could win that never would.
///
/// The waker is called, since it may be one of a combinator's that has not been yet. One without data
/// does nothing, and the program that polls with it expects an answer now.
#[inline(always)]
pub fn skips_branch(context: &Context<'_>) -> bool {
    let skips = !context.waker().data().is_null() && __racefuzz_is_cut_short() != 0;
    if skips {
        context.waker().wake_by_ref();
    }
    skips
}

/// The task that is being polled has returned `Pending`.
#[inline(always)]
pub fn suspend() {
    obey(__racefuzz_suspend_task());
}

/// `task` is new, and goes into the queue of `executor`.
#[inline(always)]
pub fn spawn(task: Key, executor: Key) {
    __racefuzz_spawn(task, executor);
}

/// `task` is a new closure, which gets a thread to itself.
#[inline(always)]
pub fn spawn_blocking(task: Key) {
    __racefuzz_spawn(task, core::ptr::null());
}

/// The task that is being scheduled goes into the queue of `executor`.
#[inline(always)]
pub fn move_task(executor: Key) {
    __racefuzz_move_task(executor);
}

/// The future of `task` has returned, or is dropped.
#[inline(always)]
pub fn end(task: Key) {
    __racefuzz_end_task(task);
}

/// The program takes the result of `task`.
#[inline(always)]
pub fn join(task: Key) {
    __racefuzz_join_task(task);
}

/// Has `poll` poll the future of a task whose panic the executor would catch.
#[inline(always)]
pub fn catching<T>(poll: impl FnOnce() -> T) -> T {
    struct Unwinding;

    impl Drop for Unwinding {
        fn drop(&mut self) {
            __racefuzz_fail_task();
        }
    }

    let unwinding = Unwinding;
    let result = poll();
    core::mem::forget(unwinding);
    result
}

/// The latest await that could have returned `Pending` is ready.
#[inline(always)]
pub fn ready_await() {
    __racefuzz_ready_await();
}

/// A future yields, and the executor keeps its waker until the queue is empty.
#[inline(always)]
pub fn defer(context: &Context<'_>) {
    __racefuzz_defer(context.waker().data());
}

/// The waker of `task` is cloned.
#[inline(always)]
pub fn clone_waker(task: Key) {
    __racefuzz_clone_waker(task);
}

/// A timer is set.
#[inline(always)]
pub fn set_timer(duration: Duration) {
    __racefuzz_set_timer(duration.as_nanos().min(u64::MAX.into()) as u64);
}

/// The branch, of `count`, that a `select!` polls first. None if that is left to the executor.
#[inline(always)]
pub fn first_branch(count: u32) -> Option<u32> {
    let mut branch = 0;
    (__racefuzz_first_branch(count, &mut branch) != 0).then_some(branch)
}

/// Puts the `branches` of a `select!` in the order in which it polls them. False if that is left to the
/// executor, as it is when there are too many orders to number.
///
/// The caller counts as a random number generator, and so would these accesses if they were inlined.
#[inline(never)]
pub fn order_branches<T>(branches: &mut [T]) -> bool {
    let orders = (1..=branches.len() as u32).try_fold(1, u32::checked_mul);
    let Some(mut order) = orders.and_then(first_branch).map(|it| it as usize) else { return false };
    for place in 0..branches.len() {
        let left = branches.len() - place;
        branches.swap(place, place + order % left);
        order /= left;
    }
    true
}

/// Whether an await that may return `Pending` must do so. Its waker has then been called.
#[inline(always)]
pub fn is_preempted(context: &Context<'_>) -> bool {
    is_preempted_at(context.waker(), core::ptr::null(), false)
}

/// `context`, if it is a task's. async-lock's blocking calls poll its futures with a `()` in its place.
#[inline(always)]
pub fn of_task<C: ?Sized>(context: &C) -> Option<&Context<'_>> {
    // SAFETY: no other type has this name.
    is::<C, Context<'_>>().then(|| unsafe { &*key(context).cast() })
}

/// Whether `A` and `B` are one type, but for their lifetimes.
#[inline(always)]
pub fn is<A: ?Sized, B: ?Sized>() -> bool {
    type_name::<A>() == type_name::<B>()
}

#[inline(always)]
fn is_preempted_at(waker: &Waker, lock: Key, is_shared: bool) -> bool {
    let is_preempted = !obey(__racefuzz_reach_await(waker.data(), lock, is_shared));
    if is_preempted {
        waker.wake_by_ref();
    }
    is_preempted
}

/// An async lock, and how it is asked for.
#[derive(Clone, Copy)]
pub struct Lock {
    /// A number, since a pointer would keep the futures that hold this from being sent.
    address: usize,
    is_shared: bool,
}

impl Lock {
    /// `lock`, for one holder alone.
    pub fn exclusive<T: ?Sized>(lock: *const T) -> Self {
        Self { address: key(lock) as usize, is_shared: false }
    }

    /// `lock`, for one of several readers.
    pub fn shared<T: ?Sized>(lock: *const T) -> Self {
        Self { is_shared: true, ..Self::exclusive(lock) }
    }

    /// A `future` that takes the lock.
    pub fn around<F>(self, future: F) -> Acquire<F> {
        Acquire { lock: self, future }
    }

    /// The thread has got the lock without waiting for it.
    #[inline(always)]
    pub fn hold(self) {
        _ = poll_lock(Some(self), &mut (), |_| Poll::Ready(()));
    }
}

/// The data of a mutex that is only a part of another lock.
pub struct Part;

/// The result of `poll`, which takes `lock` if it is ready. In the `context` [of a task](of_task) it is
/// an await that may return `Pending`.
#[inline(always)]
pub fn poll_lock<C: ?Sized, T>(
    lock: Option<Lock>,
    context: &mut C,
    poll: impl FnOnce(&mut C) -> Poll<T>,
) -> Poll<T> {
    let waker = of_task(context).map_or(Waker::noop(), Context::waker);
    match lock {
        Some(lock) if is_preempted_at(waker, lock.address as Key, lock.is_shared) => {
            return Poll::Pending;
        }
        _ => {}
    }
    let result = poll(context);
    if let Some(lock) = lock {
        __racefuzz_polled_lock(lock.address as Key, lock.is_shared, result.is_ready());
    }
    result
}

/// See [`Lock::around`].
pub struct Acquire<F> {
    lock: Lock,
    future: F,
}

impl<F: Future> Future for Acquire<F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let lock = Some(self.lock);
        // SAFETY: the inner future is never moved.
        let future = unsafe { self.map_unchecked_mut(|this| &mut this.future) };
        poll_lock(lock, context, |context| future.poll(context))
    }
}

/// What lies at `lock` is released. That is ignored unless it has been taken as a [`Lock`].
#[inline(always)]
pub fn release(lock: Key) {
    __racefuzz_release_lock(lock);
}

/// The thread blocks on `future`, in code of the executor's that `is_trusted` or is searched too.
#[inline(always)]
pub fn block_on<F>(future: F, is_trusted: bool) -> (Section, BlockedOn<F>) {
    let section = Section::new(__racefuzz_enter_block_on(is_trusted));
    (section, BlockedOn { future, is_trusted, waker: None })
}

/// The future of a `block_on`, which is offered and held like a task.
pub struct BlockedOn<F> {
    future: F,
    is_trusted: bool,
    waker: Option<Arc<Relay>>,
}

impl<F: Future> Future for BlockedOn<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the inner future is never moved.
        let Self { future, is_trusted, waker } = unsafe { self.get_unchecked_mut() };
        waker.take_if(|relay| !relay.waker.will_wake(context.waker()));
        let new = || Arc::new(Relay { waker: context.waker().clone(), is_trusted: *is_trusted });
        let relay = key(Arc::as_ptr(waker.get_or_insert_with(new)));
        if !obey(__racefuzz_offer_block_on(relay, Relay::pass_on)) {
            return Poll::Pending;
        }
        let _section = Section(());
        // SAFETY: this waker borrows the reference that `self` has, and the future stays where it is.
        let (waker, future) =
            unsafe { (ManuallyDrop::new(Waker::new(relay, &RELAY)), Pin::new_unchecked(future)) };
        future.poll(&mut Context::from_waker(&waker))
    }
}

/// A waker that tells the runtime of each call, and passes that on to the executor's own.
struct Relay {
    waker: Waker,
    is_trusted: bool,
}

static RELAY: RawWakerVTable =
    RawWakerVTable::new(Relay::duplicate, Relay::wake, Relay::wake_by_ref, Relay::discard);

// The argument of each function must come from an `Arc<Relay>` that is alive.
impl Relay {
    unsafe fn duplicate(this: Key) -> RawWaker {
        clone_waker(this);
        // SAFETY: the caller's promise.
        unsafe { Arc::increment_strong_count(this.cast::<Self>()) };
        RawWaker::new(this, &RELAY)
    }

    unsafe fn wake(this: Key) {
        // SAFETY: the caller's promise, and it gives its reference up.
        unsafe {
            Self::wake_by_ref(this);
            Self::discard(this);
        }
    }

    unsafe fn wake_by_ref(this: Key) {
        // SAFETY: the caller's promise.
        let relay = unsafe { &*this.cast::<Self>() };
        let _section = Section::new(__racefuzz_enter_wake(this, relay.is_trusted));
        relay.waker.wake_by_ref();
    }

    unsafe fn pass_on(this: Key) {
        // SAFETY: the caller's promise.
        unsafe { &*this.cast::<Self>() }.waker.wake_by_ref();
    }

    unsafe fn discard(this: Key) {
        // SAFETY: the caller's promise, and it gives its reference up.
        unsafe { Arc::decrement_strong_count(this.cast::<Self>()) };
    }
}
