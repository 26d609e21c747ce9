//! Finds the sites that show async tasks, randomness, spurious events and caught panics.

use racefuzz_core::symbols::{Marker, Origin};

use super::dwarf::Dwarf;
use super::frames::Inlined;
use super::origin::OVERLAY;
use super::rules::Kind;

/// Functions that give their marker to whatever is inlined into them, by the end of their file's
/// path and by parts of their own path. Neither path has a version in it.
const FUNCTIONS: &[(&str, &[&str], Marker)] = &[
    ("task/core.rs", &["tokio::", "::poll"], Marker::Executor),
    ("src/runnable.rs", &["async_task::"], Marker::Executor),
    // `LocalPool`, `FuturesOrdered` and `buffer_unordered` are made of this too.
    ("futures_unordered/mod.rs", &["futures_util::", "::push"], Marker::Executor),
    // `select!` and work stealing draw from these.
    ("runtime/context.rs", &["tokio::", "thread_rng_n"], Marker::RandomNumber),
    ("util/rand.rs", &["tokio::", "fastrand_n"], Marker::RandomNumber),
    ("async_await/random.rs", &["futures_util::"], Marker::RandomNumber),
    // Its seed comes from the clock and the thread's id, and not from random bytes.
    ("src/global_rng.rs", &["fastrand::"], Marker::RandomNumber),
    ("src/lib.rs", &["fastrand::RNG"], Marker::RandomNumber),
    // Every runtime hashes a counter to seed the generators above, whether it uses them or not.
    ("loom/std/mod.rs", &["tokio::", "rand::seed"], Marker::HashTable),
    ("std/src/sys/random/linux.rs", &[], Marker::HashKeys),
    // libstdc++ counts the waiters of atomics, latches and semaphores here. It leans on a release update
    // and a later `SeqCst` load staying in order, as they do on every processor.
    ("bits/atomic_wait.h", &[], Marker::Primitive),
    ("std/src/panicking.rs", &["::cleanup"], Marker::Catch),
    ("std/src/panicking.rs", &["::resume_unwind"], Marker::Resume),
];

/// The functions of `std` that wait or park in a loop, named as in [`FUNCTIONS`].
const WAITING_LOOPS: &[(&str, &[&str])] = &[
    ("poison/condvar.rs", &["::wait", "_while"]),
    ("std/src/sync/mpmc/context.rs", &["::wait_until"]),
    ("std/src/thread/scoped.rs", &["scoped::scope"]),
];

/// Prefixes of a hash table's functions that visit its entries without showing their order.
const UNORDERED_VISITS: &[&str] = &["drop", "clone", "resize", "rehash", "eq<"];

/// Type arguments of tables whose order is the same in every process.
const FIXED_HASHERS: &[&str] = &["BuildHasherDefault", "FxBuildHasher"];

impl Inlined<'_, '_> {
    fn is_in(&self, file: &str, function: &[&str]) -> bool {
        self.frame.file.ends_with(file) && {
            let path = self.frame.function();
            function.iter().all(|part| path.contains(part))
        }
    }

    /// Whether it is in a crate that tells the runtime of its tasks.
    fn is_woven(&self) -> bool {
        self.frame.file.contains(OVERLAY)
    }

    fn is_in_table(&self) -> bool {
        ["/hashbrown-", "std/src/collections/hash/"].iter().any(|it| self.frame.file.contains(it))
    }
}

/// The marker of a site with these frames, innermost first.
pub fn marker<'image>(frames: &[Inlined<'_, 'image>], dwarf: &Dwarf<'image>) -> Option<Marker> {
    // What a library has inlined of the user's code is not the library's doing.
    let library = frames.iter().position(|it| it.origin == Origin::User);
    let inner = &frames[..library.map_or(frames.len(), |user| user + 1)];
    of_atomic(inner, dwarf)
        .or_else(|| of_function(inner, dwarf))
        .or_else(|| of_hashing(inner, dwarf))
        .or_else(|| of_async_body(frames, dwarf))
        .or_else(|| of_waiting_loop(inner))
}

fn of_atomic<'image>(frames: &[Inlined<'_, 'image>], dwarf: &Dwarf<'image>) -> Option<Marker> {
    if !matches!(frames.first()?.kind, Kind::Atomic) {
        return None;
    }
    let user = frames.iter().position(|it| !matches!(it.kind, Kind::Atomic | Kind::Helper));
    let (operation, callers) = frames.split_at(user.unwrap_or(frames.len()));
    let is = |name| operation.iter().any(|it| dwarf.instance_name(&it.frame).starts_with(name));
    match callers.first() {
        Some(user) if matches!(user.kind, Kind::Arc | Kind::Primitive | Kind::Carrier) => {
            Some(Marker::Primitive)
        }
        Some(user) if user.is_woven() && user.origin != Origin::User => Some(Marker::Primitive),
        Some(user) if user.is_in("condvar/futex.rs", &["::wait"]) => Some(Marker::CondvarWait),
        Some(user) if user.is_in("thread_parking/futex.rs", &["::park"]) => {
            is("fetch_sub").then_some(Marker::Park)
        }
        // `fetch_update` and its like have the loop themselves.
        _ if is("try_update") || is("fetch_update") || is("update") => Some(Marker::RetryLoop),
        _ => is("compare_exchange_weak").then_some(Marker::WeakExchange),
    }
}

/// Only the calls that `std` itself makes in such a loop count, and not those of a closure in it.
fn of_waiting_loop(frames: &[Inlined<'_, '_>]) -> Option<Marker> {
    let mut within_std = frames.iter().take_while(|it| it.origin == Origin::Std);
    let loops =
        |it: &Inlined<'_, '_>| WAITING_LOOPS.iter().any(|(file, path)| it.is_in(file, path));
    within_std.any(loops).then_some(Marker::RetryLoop)
}

fn of_function<'image>(frames: &[Inlined<'_, 'image>], dwarf: &Dwarf<'image>) -> Option<Marker> {
    frames.iter().find_map(|inlined| {
        let &(.., marker) = FUNCTIONS.iter().find(|(file, path, _)| inlined.is_in(file, path))?;
        // tokio runs `spawn_blocking`'s closures and its own workers as tasks, on threads of their own.
        let is_blocking = dwarf.instance_name(&inlined.frame).contains("BlockingTask");
        let is_steered = marker == Marker::Executor && inlined.is_woven();
        (!is_blocking && !is_steered).then_some(marker)
    })
}

fn of_hashing<'image>(frames: &[Inlined<'_, 'image>], dwarf: &Dwarf<'image>) -> Option<Marker> {
    let in_table: Vec<_> = frames.iter().filter(|it| it.is_in_table()).collect();
    let name = |it: &Inlined<'_, 'image>| dwarf.instance_name(&it.frame);
    let hides_order = |name: &str| {
        UNORDERED_VISITS.iter().any(|visit| name.starts_with(visit))
            || argument_types(name)
                .any(|it| FIXED_HASHERS.iter().any(|hasher| it.ends_with(hasher)))
    };
    if in_table.iter().any(|it| hides_order(name(it))) {
        return Some(Marker::HiddenOrder);
    }
    if !in_table.is_empty() {
        let is_vector = frames[0].frame.file.contains("core_arch/src/x86/");
        let scan = in_table.iter().find(|it| is_vector && it.is_in("", &["RawIterRange"]));
        return Some(match scan {
            Some(scan) if name(scan).starts_with("new") => Marker::FirstBuckets,
            Some(_) => Marker::LaterBuckets,
            None => Marker::HashTable,
        });
    }
    let has = |function| frames.iter().any(|it| it.is_in("std/src/hash/random.rs", function));
    // Keys that are made and hashed in one place may never be in memory, so their making counts.
    // Libraries make them for tables of their own.
    let is_in_library = frames.iter().any(|it| it.origin == Origin::Dependency);
    (has(&["build_hasher"]) || has(&["RandomState", "::new"]) && !is_in_library)
        .then_some(Marker::Hashing)
}

/// The type arguments in the `name` of an instance, each without its own arguments.
fn argument_types(name: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    name.split_inclusive(['<', '>', '(', ')', ',']).filter_map(move |piece| {
        let is_argument = depth == 1;
        depth += i32::from(piece.ends_with(['<', '('])) - i32::from(piece.ends_with(['>', ')']));
        is_argument.then(|| piece.trim_end_matches(['<', '>', ',']))
    })
}

fn of_async_body<'image>(frames: &[Inlined<'_, 'image>], dwarf: &Dwarf<'image>) -> Option<Marker> {
    let is_async = |it: &Inlined<'_, 'image>| {
        it.origin != Origin::Std && dwarf.instance_name(&it.frame).starts_with("{async_")
    };
    let outermost = frames.iter().rposition(is_async)?;
    let frame = &frames[0].frame;
    let is_start = outermost == 0 && dwarf.first_line(frame) == Some(frame.line.into());
    Some(if is_start { Marker::AsyncStart } else { Marker::AsyncBody })
}
