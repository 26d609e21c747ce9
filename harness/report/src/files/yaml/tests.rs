use serde::Deserialize;

use super::{Mapping, read};

/// Every text of up to three pieces that mean something to YAML, to a decoder or to our readers.
pub fn hostile_texts() -> Vec<String> {
    let pieces =
        "|a| |\n|\r|\t|'|\"|\\|#|: |- |...|~|1|\u{1a}|\u{85}|\u{2028}|\u{feff}|\u{fffd}|<<<<<<< ";
    let extend = |start: String| pieces.split('|').map(move |piece| start.clone() + piece);
    extend(String::new()).flat_map(extend).flat_map(extend).collect()
}

#[test]
fn a_repeated_key_is_pointed_at() {
    #[derive(Debug, Deserialize)]
    struct Node {
        #[serde(rename = "a")]
        _children: Vec<Node>,
    }
    for (text, position) in [
        ("a:\n- a: []\n\na: []", "line 4, column 1"),
        ("a:\n- a:\n  - a: []\n  a: []", "line 4, column 3"),
        ("a:\n- { a: [], a: [] }\n- a: []\n- a: []", "line 2, column 3"),
    ] {
        let error = read(text.as_bytes(), Mapping::new("a node", Ok::<Node, _>)).unwrap_err();
        assert_eq!(error.to_string(), format!("{position}: duplicate key `a`"));
    }
}
