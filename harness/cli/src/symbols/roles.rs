//! Decides what the access at a site is for, from the frames inlined there.
//!
//! The innermost frame that has a say decides. The frames around it must not: a thread's closure is
//! inlined into `std`'s thread start-up, and a lock's callback into the parking lot.

use racefuzz::symbols::Role;

use super::rules::{self, FastPaths, Kind, is_among};

/// A frame, as far as roles depend on it.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'name> {
    kind: Kind,
    function: &'name str,
    type_arguments: &'name str,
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
            Kind::Arc if !is_atomic => continue,
            Kind::Fixed(role) => role,
            Kind::Lock(fast_paths) if is_atomic => lock_role(fast_paths, outward),
            Kind::Lock(_) => Role::InsideLock,
            _ if is_observed(outward) || is_among(rules::TRAMPOLINES, scope.function) => {
                Role::Ordinary
            }
            Kind::Carrier | Kind::Private => Role::Bookkeeping,
            _ if is_private(outward) => Role::Bookkeeping,
            Kind::Arc if is_among(rules::COUNTING, scope.function) => Role::RefCount,
            Kind::Arc | Kind::Primitive => Role::Ordinary,
        };
    }
    Role::Ordinary
}

/// The role of an atomic operation in the lock's function that `outward` starts with.
fn lock_role(fast_paths: FastPaths, outward: &[Scope<'_>]) -> Role {
    let function = match outward {
        [helper, caller, ..] if is_among(rules::SHARED_FAST_PATHS, helper.function) => {
            caller.function
        }
        [scope, ..] => scope.function,
        [] => "",
    };
    rules::look_up(fast_paths, function).unwrap_or(Role::InsideLock)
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
            matches!(scope.kind, Kind::Private)
                || is_among(rules::PRIVATE_TYPES, scope.type_arguments)
        })
}

/// The frames up to the first that is the program's, or a lock's.
fn within_std<'a>(scopes: &'a [Scope<'a>]) -> impl Iterator<Item = &'a Scope<'a>> {
    scopes.iter().take_while(|scope| !matches!(scope.kind, Kind::Fixed(_) | Kind::Lock(_)))
}
