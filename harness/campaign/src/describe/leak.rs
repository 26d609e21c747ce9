//! What a run has not freed.

use racefuzz_core::run::{Keeper, Leak, Resource};
use racefuzz_report::Kind;

use super::Sighting;
use crate::parties::Cast;

pub(super) fn leak(leak: &Leak, cast: &Cast<'_>) -> Sighting {
    let (message, label) = match leak.resource {
        Resource::Arc => ("an `Arc` is leaked", "makes the `Arc`"),
        Resource::Allocation => ("an allocation is leaked", "allocates the memory"),
        Resource::Track => ("a tracked value is leaked", "begins to track it"),
        Resource::Messages => ("messages are leaked with their receiver", "makes the channel"),
    };
    let party = cast.party(leak.made_at, "allocate", label);
    let mut sighting = Sighting::new(Kind::Leak, message.into(), vec![party], 1);
    sighting.is_warning = leak.possible_keeper.is_some();
    if let Some(keeper) = leak.possible_keeper {
        sighting = sighting.note(match keeper {
            Keeper::Static => "it is no leak if a static `OnceLock` or `LazyLock` holds it",
            Keeper::Thread => {
                "it is no leak if a thread that outlived the test would have freed it"
            }
        });
    }
    sighting.note("if it is meant to outlive the test, set `Config::allow_leaks`")
}
