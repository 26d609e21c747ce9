//! Cells that are filled once, by initialisers that may fail.

use super::lib::sync::{LazyLock, Once, OnceLock};
use super::{LENGTH, Script, elsewhere, fail};

/// A cell soon settles, so a sequence has several.
const CALLS_PER_CELL: usize = 5;

pub fn once(script: &mut Script) {
    for _ in 0..LENGTH / CALLS_PER_CELL {
        let (once, mut seen) = (Once::new(), Vec::new());
        let mut has_begun = false;
        for _ in 0..CALLS_PER_CELL {
            one_of! { script;
                once.call_once(|| seen.push("called".into())),
                once.call_once(|| fail_after(&mut has_begun)),
                elsewhere(|| once.call_once(|| fail_after(&mut has_begun))),
                once.call_once_force(|state| seen.push(format!("{state:?}"))),
                once.call_once_force(|_| fail_after(&mut has_begun)),
                once.wait() => if has_begun || once.is_completed(),
                once.wait_force() => if once.is_completed(),
                (once.is_completed(), &once),
            }
        }
        script.note("what was called", || seen);
    }
}

fn fail_after(has_begun: &mut bool) {
    *has_begun = true;
    fail()
}

pub fn once_lock(script: &mut Script) {
    let mut cell = OnceLock::new();
    for value in 0..LENGTH {
        one_of! { script;
            cell.get(),
            cell.get_mut().map(|held| *held += 1),
            cell.set(value),
            cell.get_or_init(|| value),
            cell.get_or_init(fail),
            elsewhere(|| cell.get_or_init(|| value)),
            cell.wait() => if cell.get().is_some(),
            cell.take(),
            std::mem::take(&mut cell).into_inner(),
            std::mem::replace(&mut cell, OnceLock::from(value)),
            (cell.clone() == cell, cell == OnceLock::new()),
            format!("{cell:?} {cell:#?}"),
        }
    }
}

pub fn lazy_lock(script: &mut Script) {
    for value in 0..LENGTH / CALLS_PER_CELL {
        let fails = script.below(2) == 0;
        let mut lazy = LazyLock::new(|| if fails { fail() } else { value });
        for _ in 0..CALLS_PER_CELL {
            one_of! { script;
                *lazy,
                elsewhere(|| *LazyLock::force(&lazy)),
                *LazyLock::force_mut(&mut lazy) += 1,
                LazyLock::get(&lazy),
                LazyLock::get_mut(&mut lazy).copied(),
                format!("{lazy:?} {lazy:#?}"),
            }
        }
    }
}
