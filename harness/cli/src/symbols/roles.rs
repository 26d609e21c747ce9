//! Decides what the access at a site is for, from the frames inlined there.
//!
//! The innermost frame that has a say decides. The frames around it must not: a thread's closure is
//! inlined into `std`'s thread start-up, and a lock's callback into the parking lot.

use racefuzz_core::symbols::Role;

use super::rules::{self, FastPaths, Kind, is_among};

/// A frame, as far as roles depend on it.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'name> {
    /// What its file is for.
    pub kind: Kind,
    /// The function's name, without its path.
    pub function: &'name str,
    /// What follows the name's `<`.
    pub type_arguments: &'name str,
}

impl<'name> Scope<'name> {
    /// A frame in a file of this `kind`, whose function is named like `drop<u8, Global>`.
    pub fn new(kind: Kind, instance_name: &'name str) -> Self {
        let (function, type_arguments) =
            instance_name.split_once('<').unwrap_or((instance_name, ""));
        Scope { kind, function, type_arguments }
    }

    /// Whether this is `core`'s atomic minimum or maximum.
    pub fn is_min_max(&self) -> bool {
        matches!(self.kind, Kind::Atomic) && is_among(rules::MIN_MAX, self.function)
    }
}

/// The role of a site with these frames, innermost first.
pub fn role(scopes: &[Scope<'_>]) -> Role {
    let Some(innermost) = scopes.first() else { return Role::Ordinary };
    if innermost.is_min_max() {
        return Role::Artefact;
    }
    let is_atomic = matches!(innermost.kind, Kind::Atomic);
    for (depth, scope) in scopes.iter().enumerate() {
        let outward = &scopes[depth..];
        return match scope.kind {
            Kind::Helper | Kind::Atomic => continue,
            Kind::Arc if !is_atomic && !is_private(outward) => continue,
            Kind::Fixed(role) => role,
            Kind::Lock(_) if is_sealed(outward) => Role::Bookkeeping,
            Kind::Lock(fast_paths) if is_atomic => lock_role(fast_paths, scope, &outward[1..]),
            Kind::Lock(_) => Role::InsideLock,
            _ if is_observed(outward) || is_among(rules::TRAMPOLINES, scope.function) => {
                Role::Ordinary
            }
            Kind::Carrier | Kind::Private | Kind::Sealed => Role::Bookkeeping,
            _ if is_private(outward) => Role::Bookkeeping,
            Kind::Arc if is_among(rules::COUNTING, scope.function) => Role::RefCount,
            Kind::Arc | Kind::Primitive => Role::Ordinary,
        };
    }
    Role::Ordinary
}

/// The role of an atomic operation in a lock's function, `scope`.
fn lock_role(fast_paths: FastPaths, scope: &Scope<'_>, callers: &[Scope<'_>]) -> Role {
    let function = match callers.first() {
        Some(caller) if is_among(rules::SHARED_FAST_PATHS, scope.function) => caller.function,
        _ => scope.function,
    };
    rules::look_up(fast_paths, function).unwrap_or(Role::InsideLock)
}

/// Whether the lock that `outward` starts with is taken by [`Kind::Sealed`] code.
fn is_sealed(outward: &[Scope<'_>]) -> bool {
    within_std(outward).any(|scope| matches!(scope.kind, Kind::Sealed))
}

/// Whether the program asked for the value that is read here.
fn is_observed(outward: &[Scope<'_>]) -> bool {
    within_std(outward).any(|scope| is_among(rules::OBSERVERS, scope.function))
}

/// Whether the `Arc` or channel that `outward` starts with belongs to `std` or libtest.
fn is_private(outward: &[Scope<'_>]) -> bool {
    // A carrier's type arguments say nothing: a private `Packet<T>` drops the program's `T`.
    within_std(outward)
        .take_while(|scope| !is_among(rules::TRAMPOLINES, scope.function))
        .take_while(|scope| !matches!(scope.kind, Kind::Carrier))
        .any(|scope| {
            matches!(scope.kind, Kind::Private | Kind::Sealed)
                || is_among(rules::PRIVATE_TYPES, scope.type_arguments)
        })
}

/// The frames up to the first with a fixed role, as all of the program's have.
fn within_std<'a>(scopes: &'a [Scope<'a>]) -> impl Iterator<Item = &'a Scope<'a>> {
    scopes.iter().take_while(|scope| !matches!(scope.kind, Kind::Fixed(_)))
}

#[cfg(test)]
mod tests {
    use racefuzz_core::symbols::LockMode::{Exclusive, Shared};
    use racefuzz_core::symbols::Origin;

    use super::*;

    /// A file and an instance name.
    type TestFrame<'a> = (&'a str, &'a str);

    const USER: TestFrame = ("src/lib.rs", "{closure#0}");
    const VEC: TestFrame = ("alloc/src/vec/mod.rs", "push<u8, Global>");
    const SPAWN: TestFrame = ("std/src/thread/lifecycle.rs", "spawn_unchecked<F, ()>");
    const LIBTEST: TestFrame = ("test/src/lib.rs", "run_test");
    const ARC: &str = "alloc/src/sync.rs";
    const MUTEX: &str = "std/src/sys/sync/mutex/futex.rs";

    fn plain(frames: &[TestFrame]) -> Role {
        let scope = |&(file, name)| {
            let origin = match file {
                _ if file == USER.0 => Origin::User,
                _ if str::starts_with(file, "parking_lot") => Origin::Dependency,
                _ => Origin::Std,
            };
            Scope::new(rules::kind_of(file, origin), name)
        };
        role(&frames.iter().map(scope).collect::<Vec<_>>())
    }

    fn atomic(frames: &[TestFrame]) -> Role {
        plain(&[&[(rules::ATOMICS, "atomic_load<u32>")], frames].concat())
    }

    #[test]
    fn the_innermost_frame_with_a_say_decides() {
        let local_key = ("std/src/thread/local.rs", "with<u8>");
        assert_eq!(plain(&[]), Role::Ordinary);
        assert_eq!(plain(&[VEC, SPAWN, USER]), Role::Bookkeeping);
        assert_eq!(plain(&[VEC, USER, SPAWN]), Role::Ordinary);
        assert_eq!(plain(&[VEC, local_key, USER]), Role::Ordinary);
        assert_eq!(plain(&[VEC, local_key, LIBTEST]), Role::Bookkeeping);

        let park = ("parking_lot_core-0.9.12/src/parking_lot.rs", "park<F>");
        assert_eq!(atomic(&[park, USER]), Role::InsideLock);
        assert_eq!(atomic(&[USER, park]), Role::Ordinary);
    }

    #[test]
    fn what_a_trampoline_drops_is_the_programs() {
        let trampoline = ("test/src/lib.rs", "__rust_begin_short_backtrace<F>");
        assert_eq!(plain(&[VEC, trampoline]), Role::Ordinary);
        assert_eq!(atomic(&[(ARC, "drop<u8, Global>"), trampoline]), Role::RefCount);
    }

    #[test]
    fn only_the_atomics_of_a_fast_path_are_lock_steps() {
        let wait = ("std/src/sys/sync/condvar/futex.rs", "wait");
        assert_eq!(atomic(&[(MUTEX, "lock"), USER]), Role::ModelledMutex);
        assert_eq!(atomic(&[(MUTEX, "unlock"), wait]), Role::Unlock);
        assert_eq!(atomic(&[wait]), Role::Signal);
        assert_eq!(atomic(&[(MUTEX, "spin"), (MUTEX, "lock")]), Role::InsideLock);
        assert_eq!(plain(&[(MUTEX, "lock"), USER]), Role::InsideLock);
    }

    #[test]
    fn the_futex_calls_are_known_before_and_after_their_move() {
        for file in ["std/src/sys/pal/unix/futex.rs", "std/src/sys/sync/futex/unix.rs"] {
            assert_eq!(atomic(&[(file, "futex_wait")]), Role::InsideLock, "{file}");
        }
    }

    #[test]
    fn stds_own_locks_are_locks_unless_sealed() {
        let stdout = ("std/src/io/stdio.rs", "lock");
        let guard_pages = ("std/src/sys/pal/unix/stack_overflow/thread_info.rs", "set");
        assert_eq!(atomic(&[(MUTEX, "lock"), stdout]), Role::ModelledMutex);
        assert_eq!(atomic(&[(MUTEX, "lock"), guard_pages]), Role::Bookkeeping);
    }

    #[test]
    fn parking_lot_is_recognised_by_function() {
        let cases: &[(&[&str], Role)] = &[
            (&["lock_exclusive"], Role::Lock(Exclusive)),
            (&["upgrade<false>"], Role::Lock(Exclusive)),
            (&["try_upgrade_for"], Role::TryLock(Exclusive)),
            (&["try_lock_shared_fast"], Role::Lock(Shared)),
            (&["try_lock_shared_fast", "lock_shared_recursive"], Role::Lock(Shared)),
            (&["try_lock_shared_fast", "try_lock_shared_for"], Role::TryLock(Shared)),
            (&["try_lock_upgradable_fast", "try_lock_upgradable"], Role::TryLock(Exclusive)),
            (&["try_lock_shared_slow", "try_lock_shared"], Role::InsideLock),
            (&["{closure#0}", "lock_exclusive_slow"], Role::InsideLock),
            (&["unlock_exclusive_fair"], Role::Unlock),
            (&["downgrade_upgradable"], Role::Downgrade),
            (&["downgrade_to_upgradable"], Role::InsideLock),
            (&["is_locked_exclusive"], Role::Ordinary),
        ];
        for package in ["parking_lot-0.11.2", "parking_lot-0.13.0-rc.1", "parking_lot"] {
            let file = format!("{package}/src/raw_rwlock.rs");
            for &(functions, expected) in cases {
                let frames: Vec<_> = functions.iter().map(|&name| (file.as_str(), name)).collect();
                assert_eq!(atomic(&frames), expected, "{functions:?} in {package}");
            }
        }
        for unknown in ["parking_lot-fork-1.0.0", "parking_lot-0.14.0"] {
            let file = format!("{unknown}/src/raw_mutex.rs");
            assert_eq!(atomic(&[(&file, "lock")]), Role::Ordinary, "{unknown}");
        }
    }

    #[test]
    fn an_arc_belongs_to_whoever_can_name_its_type() {
        let packet = "drop<std::thread::lifecycle::Packet<()>, Global>";
        let drop_packet = ("std/src/thread/lifecycle.rs", packet);
        assert_eq!(atomic(&[(ARC, packet), USER]), Role::Bookkeeping);
        assert_eq!(plain(&[VEC, (ARC, packet), USER]), Role::Bookkeeping);
        assert_eq!(atomic(&[(ARC, "clone<u8, Global>"), LIBTEST]), Role::Bookkeeping);
        assert_eq!(atomic(&[(ARC, "drop<u8, Global>"), drop_packet]), Role::RefCount);
        assert_eq!(atomic(&[(ARC, "upgrade<u8, Global>"), USER]), Role::Ordinary);
        assert_eq!(plain(&[(ARC, "drop<u8, Global>"), USER]), Role::Ordinary);
    }

    #[test]
    fn every_channel_but_libtests_is_ordinary() {
        let list = "std/src/sync/mpmc/list.rs";
        assert_eq!(atomic(&[(list, "send<u8>"), SPAWN]), Role::Ordinary);
        assert_eq!(atomic(&[(list, "send<test::event::CompletedTest>")]), Role::Bookkeeping);
    }

    #[test]
    fn bookkeeping_that_the_program_can_poll_is_ordinary() {
        let flag = ("std/src/sync/poison.rs", "get");
        let mutex = "std/src/sync/poison/mutex.rs";
        assert_eq!(atomic(&[flag, (mutex, "lock<u8>"), USER]), Role::Bookkeeping);
        assert_eq!(atomic(&[flag, (mutex, "is_poisoned<u8>"), USER]), Role::Ordinary);

        let count = (ARC, "strong_count<std::thread::lifecycle::Packet<()>, Global>");
        assert_eq!(atomic(&[count, (SPAWN.0, "is_finished<()>"), USER]), Role::Ordinary);
    }

    #[test]
    fn min_and_max_are_artefacts() {
        assert_eq!(plain(&[(rules::ATOMICS, "atomic_umax<u32>"), USER]), Role::Artefact);
        assert_eq!(plain(&[(USER.0, "atomic_umax")]), Role::Ordinary);
    }
}
