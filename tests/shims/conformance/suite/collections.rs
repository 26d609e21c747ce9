use super::case;
use super::lib::collections::hash_map::{Entry, RandomState};
use super::lib::collections::{BTreeSet, HashMap, HashSet};

#[test]
fn a_map_has_its_methods_and_traits() {
    case(|| {
        let mut map = HashMap::new();
        map.insert("a".to_owned(), 1);
        map.extend([("b".to_owned(), 2)]);
        assert!(matches!(map.entry("a".into()), Entry::Occupied(_)));
        for (key, value) in &mut map {
            *value += key.len();
        }
        assert_eq!((map["b"], IntoIterator::into_iter(&map).count()), (3, 2));
        assert_eq!(map, map.clone().into_iter().collect());
        assert_eq!(map.into_values().collect::<BTreeSet<_>>(), [2, 3].into());
        assert_eq!(format!("{:?}", HashMap::from([(1, 2)])), "{1: 2}");
        assert!(HashMap::<u8, u8, _>::with_hasher(RandomState::new()).is_empty());
    });
}

#[test]
fn a_set_has_its_operators() {
    case(|| {
        let (mut low, high) = (HashSet::with_capacity(2), HashSet::from([2, 3]));
        low.extend(&[1, 2]);
        assert_eq!(&low & &high, [2].into());
        assert_eq!(&(&low | &high) - &(&low ^ &high), [2].into());
        assert!(!low.is_disjoint(&high));
    });
}
