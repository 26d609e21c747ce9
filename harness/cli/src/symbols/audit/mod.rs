//! Finds the [`rules`] that match nothing in a toolchain's `std`.
//!
//! Such a rule fails without a sign, since a file that no rule names is just ordinary code. So the
//! rules are tried on a canary: a program in which each of them must match.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use racefuzz_core::symbols::{Marker, Origin, Role};
use serde::{Deserialize, Serialize};

use super::code::{Code, RawAtomic};
use super::dwarf::Dwarf;
use super::executable::Executable;
use super::frames::Resolver;
use super::origin::Workspace;
use super::roles::Scope;
use super::rules::{self, Kind, matches};
use super::site_table::SiteTable;

/// The canary's source, which is to be built as an instrumented test.
pub const CANARY: &str = include_str!("canary.rs");

/// The markers that are found by names from `std` or the compiler. If one is missing, a test
/// could be called verified although it depends on chance that was not searched.
const MARKERS: [Marker; 15] = [
    Marker::AsyncBody,
    Marker::AsyncStart,
    Marker::HashKeys,
    Marker::Hashing,
    Marker::HashTable,
    Marker::HiddenOrder,
    Marker::FirstBuckets,
    Marker::LaterBuckets,
    Marker::Primitive,
    Marker::CondvarWait,
    Marker::Park,
    Marker::WeakExchange,
    Marker::RetryLoop,
    Marker::Catch,
    Marker::Resume,
];

/// The rules that match nothing, each in words for the user.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unmatched {
    /// Without one of these, bugs would be missed or made up.
    pub essential: Vec<String>,
    /// Without these, `std`'s own work is fuzzed like the program's, which only wastes runs.
    pub others: Vec<String>,
}

/// Audits the rules against the built `canary`.
pub fn audit(canary: &Path, workspace: &Workspace) -> Result<Unmatched> {
    Executable::read(canary, |executable| {
        let (dwarf, code) = (Dwarf::parse(&executable)?, Code::scan(&executable)?);
        let (mut resolver, mut uses) = (Resolver::new(&dwarf, workspace), Vec::new());
        let calls = code.calls().map(|(_, call)| call);
        for address in calls.chain(code.raw_atomics.iter().map(RawAtomic::address)) {
            let frames = Vec::from_iter(resolver.frames(address));
            let role = resolver.role(&frames);
            uses.extend(frames.into_iter().filter(|it| it.origin == Origin::Std).map(|it| Use {
                scope: Scope::new(it.kind, dwarf.instance_name(&it.frame)),
                file: it.file,
                role,
            }));
        }
        let mut unmatched = unmatched(&uses);
        let found = SiteTable::of(&code, &dwarf, workspace).markers;
        for marker in MARKERS.iter().filter(|&marker| !found.iter().any(|(_, it)| it == marker)) {
            unmatched.essential.push(format!("site for the marker `{marker:?}`"));
        }
        Ok(unmatched)
    })
}

/// A frame of `std` at one of the canary's sites.
struct Use<'name> {
    file: Rc<str>,
    scope: Scope<'name>,
    /// The role of that site.
    role: Role,
}

fn unmatched(uses: &[Use<'_>]) -> Unmatched {
    let Unmatched { mut essential, mut others } = Unmatched::default();
    for &(file, kind) in rules::STD {
        let in_file = || uses.iter().filter(|it| matches(file, &it.file));
        if in_file().next().is_none() {
            let list = if is_essential(kind) { &mut essential } else { &mut others };
            list.push(format!("file `{file}`"));
        } else if let Kind::Lock(fast_paths) = kind {
            let missing = fast_paths.iter().filter(|&&(function, role)| {
                !in_file().any(|it| it.role == role && matches(function, it.scope.function))
            });
            essential.extend(missing.map(|(function, _)| format!("`{function}` in `{file}`")));
        }
    }

    let lacks = |name: &&&str| !uses.iter().any(|it| matches(name, it.scope.function));
    let functions = |names: &'static [&str]| {
        names.iter().filter(lacks).map(|name| format!("function `{name}`"))
    };
    essential.extend(
        [rules::MIN_MAX, rules::OBSERVERS, rules::TRAMPOLINES].into_iter().flat_map(functions),
    );
    others.extend(functions(rules::COUNTING));

    let lacks = |name: &&&str| !uses.iter().any(|it| matches(name, it.scope.type_arguments));
    others.extend(rules::PRIVATE_TYPES.iter().filter(lacks).map(|name| format!("type `{name}`")));
    Unmatched { essential, others }
}

/// Whether results rest on a file of this kind being known.
fn is_essential(kind: Kind) -> bool {
    match kind {
        // A listed helper lies among bookkeeping, and keeps the program's accesses in sight.
        Kind::Atomic | Kind::Lock(_) | Kind::Fixed(_) | Kind::Sealed | Kind::Helper => true,
        Kind::Arc | Kind::Primitive | Kind::Carrier | Kind::Private => false,
    }
}
