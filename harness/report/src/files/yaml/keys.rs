//! Finds duplicate keys. Serde's derive does too, but too late to say where they are.

use serde::de::value::{self, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess};

use super::TextVisitor;

/// A mapping in which a key's second appearance is an error.
pub struct UniqueKeys<A> {
    map: A,
    seen: Vec<String>,
}

impl<A> UniqueKeys<A> {
    pub fn new(map: A) -> Self {
        Self { map, seen: Vec::new() }
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for UniqueKeys<A> {
    type Error = A::Error;

    fn next_key_seed<K>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error>
    where
        K: DeserializeSeed<'de>,
    {
        self.map.next_key_seed(NewKey { seed, seen: &mut self.seen })
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

struct NewKey<'a, K> {
    seed: K,
    seen: &'a mut Vec<String>,
}

impl<'de, K: DeserializeSeed<'de>> DeserializeSeed<'de> for NewKey<'_, K> {
    type Value = K::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<K::Value, D::Error> {
        deserializer.deserialize_str(TextVisitor(|key: &str| {
            if self.seen.iter().any(|seen| seen == key) {
                return Err(format!("duplicate key `{key}`"));
            }
            self.seen.push(key.to_owned());
            let key = StrDeserializer::<value::Error>::new(key);
            self.seed.deserialize(key).map_err(|error| error.to_string())
        }))
    }
}
