//! File names from the names of tests.

use racefuzz_core::plan::{Subject, SubjectKind};

/// `name` in at most `longest` characters that any file system and shell takes as they are. If
/// anything has to go, a hash of the whole follows.
pub fn safe_name(name: &str, longest: usize) -> String {
    let name = name.replace("::", ".");
    let is_portable = |c: &char| c.is_ascii_alphanumeric() || "._-".contains(*c);
    let portable = name.chars().filter(is_portable).skip_while(|c| ".-".contains(*c));
    let stem: String = portable.take(longest).collect();
    let [a, b, c] = Subject::new(0, &name, SubjectKind::Test).name;
    match stem.is_empty() {
        true => format!("{a:02x}{b:02x}{c:02x}"),
        false if stem == name => stem,
        false => format!("{stem}-{a:02x}{b:02x}{c:02x}"),
    }
}
