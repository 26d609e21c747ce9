mod arc;
mod atomic;
mod channels;
mod collections;
mod locks;
mod once;
mod parking;
mod threads;

/// A timeout that is meant to pass.
const BRIEF: std::time::Duration = std::time::Duration::from_millis(2);
/// A timeout that is meant not to.
const AGES: std::time::Duration = std::time::Duration::from_secs(600);

fn panics<R>(f: impl FnOnce() -> R) -> bool {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)).is_err()
}

/// What `f` gives on another thread.
fn elsewhere<R: Send>(f: impl FnOnce() -> R + Send) -> std::thread::Result<R> {
    lib::thread::scope(|scope| scope.spawn(f).join())
}

/// What `f` gives on each of `count` threads at once.
fn together<R: Send>(count: usize, f: impl Fn() -> R + Sync) -> Vec<R> {
    lib::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(&f)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
