//! Pointers, cells, tables and moments.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::lib::cell::Cell;
use super::lib::collections::{HashMap, HashSet};
use super::lib::sync::{Arc, Weak};
use super::lib::time::Instant;
use super::{LENGTH, Script, elsewhere, fail};

/// A sequence that ends with all pointers dropped also shows that no call makes a false leak.
pub fn arc(script: &mut Script) {
    let (mut strong, mut weak) = (Vec::new(), vec![Weak::new()]);
    for value in 0..2 * LENGTH {
        let mut own = Some(script.take(&mut strong).unwrap_or_else(|| Arc::new(value)));
        let mut own_weak = script.take(&mut weak);
        one_of! { script;
            strong.extend(own.clone()),
            strong.push(Arc::new_cyclic(|it| (weak.push(it.clone()), it.upgrade().is_some().into()).1)),
            Arc::<usize>::new_cyclic(|it| (weak.push(it.clone()), fail()).1),
            weak.extend(own.as_ref().map(Arc::downgrade)),
            weak.extend(own_weak.clone()),
            strong.extend(own_weak.as_ref().and_then(Weak::upgrade)),
            own.as_mut().map(|it| Arc::get_mut(it).map(|held| *held = value)),
            own.as_mut().map(|it| *Arc::make_mut(it) += 1),
            own.take().map(Arc::try_unwrap),
            own.take().map(Arc::into_inner),
            own.take().map(Arc::unwrap_or_clone),
            // SAFETY: the pointer is turned back once.
            strong.extend(own.take().map(|it| unsafe { Arc::from_raw(Arc::into_raw(it)) })),
            elsewhere(|| (own.take(), own_weak.take())),
            own.as_ref().zip(strong.first()).map(|(a, b)| (Arc::ptr_eq(a, b), a == b, a.cmp(b))),
            own.as_ref().map(|it| format!("{it} {it:#x?}")),
            Arc::<[u8]>::from(Arc::<str>::from("text")),
            Arc::<[usize; 2]>::try_from((0..value % 3).collect::<Arc<[_]>>()),
            (Arc::<str>::default(), Arc::<[u8]>::default(), Arc::<str>::default(), Arc::pin(())),
        }
        script.note("counts", || {
            let strong = own.as_ref().map(|it| (Arc::strong_count(it), Arc::weak_count(it)));
            (strong, own_weak.as_ref().map(|it| (it, it.strong_count(), it.weak_count())))
        });
        strong.extend(own);
        weak.extend(own_weak);
    }
}

pub fn cell(script: &mut Script) {
    let (mut cell, other) = (Cell::new(0), Cell::default());
    for value in 0..LENGTH {
        one_of! { script;
            (cell.get(), other.get()),
            cell.set(value),
            cell.replace(value),
            cell.take(),
            cell.swap(&other),
            cell.swap(&cell),
            *cell.get_mut() += 1,
            std::mem::replace(&mut cell, Cell::from(value)).into_inner(),
            (cell == other, cell.clone().cmp(&other)),
            format!("{cell:?} {cell:#?}"),
        }
    }
}

pub fn hash_map(script: &mut Script) {
    let mut map = HashMap::new();
    for value in 0..LENGTH {
        let key = script.below(4);
        one_of! { script;
            map.insert(key, value),
            map.remove(&key),
            map.remove_entry(&key),
            (map.get(&key), map.get_key_value(&key), map.contains_key(&key)),
            map.get_mut(&key).map(|held| *held += 1),
            *map.entry(key).and_modify(|held| *held += 1).or_insert(value),
            map[&key],
            map.retain(|_, held| *held % 2 == 0),
            map.extend([(key, value), (key + 1, value)]),
            (map.len(), map.is_empty(), map == HashMap::from([(key, value)])),
            map.clone().into_iter().collect::<BTreeMap<_, _>>(),
            map.clone().into_keys().collect::<BTreeSet<_>>(),
            &map => if map.len() < 2,
        }
    }
}

pub fn hash_set(script: &mut Script) {
    let mut set = HashSet::new();
    for _ in 0..LENGTH {
        let (key, other) = (script.below(4), HashSet::from([script.below(4), script.below(4)]));
        one_of! { script;
            set.insert(key),
            set.remove(&key),
            set.take(&key),
            set.replace(key),
            (set.get(&key), set.contains(&key), set.len()),
            (set.is_subset(&other), set.is_disjoint(&other), set == other),
            [&set | &other, &set & &other, &set ^ &other, &set - &other].map(BTreeSet::from_iter),
            &set => if set.len() < 2,
        }
    }
}

pub fn instant(script: &mut Script) {
    let spans = [Duration::ZERO, Duration::from_nanos(1), Duration::from_secs(3), Duration::MAX];
    let start = Instant::now();
    let mut moment = start;
    for _ in 0..LENGTH {
        let span = script.pick(&spans);
        one_of! { script;
            moment += span,
            moment -= span,
            moment.checked_add(span).map(|later| later - start),
            moment.checked_sub(span).map(|earlier| start - earlier),
            (moment.checked_duration_since(start), start.saturating_duration_since(moment)),
            (moment.duration_since(start), moment.cmp(&start)),
        }
    }
}
