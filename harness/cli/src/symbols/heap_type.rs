//! The type of a heap block, from the functions of `std` that allocate, share or free it.
//!
//! A build's debug info has no types, which would slow it down. But it names each inlined function
//! with its type arguments, and the first of those in `Box::new` is the type of the block.

/// For each owner of a block: its file, its name, and the functions whose first type argument is its own.
const OWNERS: [(&str, &str, &[&str]); 4] = [
    ("alloc/src/boxed.rs", "Box", &["new", "pin", "drop"]),
    ("alloc/src/sync.rs", "Arc", &["new", "pin", "clone", "drop", "drop_slow"]),
    ("alloc/src/rc.rs", "Rc", &["new", "pin", "drop_slow"]),
    ("alloc/src/vec/mod.rs", "Vec", &["with_capacity", "push", "insert", "reserve", "from_elem"]),
];

/// A longer type is abridged, so that a step's label has room for its line and its value.
const LONGEST: usize = 24;

/// The type of the block at a site, given the file and the instance name of its frames, innermost
/// first. The outermost owner counts, since an `Arc` is made of a `Box`.
pub fn of<'a>(frames: impl Iterator<Item = (String, &'a str)>) -> Option<String> {
    let owned = frames.filter_map(|(file, instance)| {
        let (function, arguments) = instance.split_once('<')?;
        let (_, owner, _) = OWNERS.iter().find(|it| it.0 == file && it.2.contains(&function))?;
        Some(format!("{owner}<{}>", abridged(without_paths(first_argument(arguments)))))
    });
    owned.last()
}

/// The first type in `arguments`, which follow a `<`.
fn first_argument(arguments: &str) -> &str {
    let mut depth = 0;
    let end = arguments.char_indices().find(|&(at, letter)| {
        match letter {
            '<' | '(' | '[' => depth += 1,
            '>' if arguments[..at].ends_with('-') => {}
            '>' | ')' | ']' => depth -= 1,
            _ => {}
        }
        depth < 0 || depth == 0 && letter == ','
    });
    end.map_or(arguments, |(at, _)| &arguments[..at])
}

/// A type as its source would spell it: without modules, and without the default allocator.
fn without_paths(full: &str) -> String {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_{#}".contains(letter);
    let mut short = String::new();
    for segment in full.replace(", alloc::alloc::Global", "").split("::") {
        short.truncate(short.trim_end_matches(is_in_name).len());
        short += segment;
    }
    short
}

/// A type without the arguments of its arguments, if it is long: `Mutex<HashMap<..>>`.
fn abridged(full: String) -> String {
    if full.len() <= LONGEST {
        return full;
    }
    let (mut short, mut depth) = (String::new(), 0);
    for (at, letter) in full.char_indices() {
        depth -= i32::from(letter == '>' && !full[..at].ends_with('-'));
        short.extend((depth < 2).then_some(letter));
        depth += i32::from(letter == '<');
        if (letter, depth) == ('<', 2) {
            short += "..";
        }
    }
    short
}

#[cfg(test)]
mod tests {
    fn of(frames: &[(&str, &str)]) -> Option<String> {
        super::of(frames.iter().map(|&(file, instance)| (file.to_owned(), instance)))
    }

    #[test]
    fn the_outermost_owner_gives_the_type() {
        let inner = ("alloc/src/boxed.rs", "new<alloc::sync::ArcInner<(u8, app::Node)>>");
        let outer = ("alloc/src/sync.rs", "new<(u8, app::Node)>");
        assert_eq!(of(&[inner, outer]).unwrap(), "Arc<(u8, Node)>");
    }

    #[test]
    fn modules_and_the_allocator_are_left_out() {
        let drop =
            "drop<alloc::vec::Vec<fn() -> app::Id, alloc::alloc::Global>, alloc::alloc::Global>";
        assert_eq!(of(&[("alloc/src/boxed.rs", drop)]).unwrap(), "Box<Vec<fn() -> Id>>");
    }

    #[test]
    fn a_long_type_loses_its_inner_arguments() {
        let new = "new<std::sync::Mutex<(Vec<fn() -> Option<u8>>, HashMap<i32, u32>)>>";
        assert_eq!(
            of(&[("alloc/src/sync.rs", new)]).unwrap(),
            "Arc<Mutex<(Vec<..>, HashMap<..>)>>"
        );
    }

    #[test]
    fn other_functions_tell_nothing() {
        assert_eq!(of(&[("alloc/src/boxed.rs", "new_uninit_slice<u8>")]), None);
    }
}
