//! What a line of the user's calls or awaits, by the name that the user knows.

/// A function, future or destructor of a dependency.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Callee {
    /// `Notify::notify_one` for a method, and the type for a future or a destructor.
    pub name: String,
    pub kind: CalleeKind,
}

/// How a line comes to run the code of a [`Callee`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CalleeKind {
    Function,
    Future,
    Destructor,
}

impl Callee {
    /// The callee whose code is the `function` with this demangled path.
    pub fn of(function: &str) -> Self {
        let path = without_types(function);
        let mut names = path.rsplit("::").filter(|name| !name.is_empty() && !name.starts_with('{'));
        let (last, owner) = (names.next().unwrap_or(function), names.next());
        let (name, kind) = match (owner.filter(|it| it.starts_with(char::is_uppercase)), last) {
            (Some(owner), "poll") => (owner.into(), CalleeKind::Future),
            (Some(owner), "drop") => (owner.into(), CalleeKind::Destructor),
            (Some(owner), _) => (format!("{owner}::{last}"), CalleeKind::Function),
            (None, _) => (last.into(), CalleeKind::Function),
        };
        Self { name, kind }
    }

    pub fn is_future(&self) -> bool {
        self.kind == CalleeKind::Future
    }
}

/// `path` without generic arguments, and with `<Type as Trait>` shortened to `Type`.
fn without_types(path: &str) -> String {
    let (mut depth, mut is_trait, mut plain) = (0, false, String::new());
    // A leading bracket holds the type itself.
    let mut shown_depth = usize::from(path.starts_with('<'));
    for (index, character) in path.char_indices() {
        match character {
            '<' => depth += 1,
            '>' if path[..index].ends_with('-') => {}
            '>' => {
                depth = usize::saturating_sub(depth, 1);
                if depth == 0 {
                    (shown_depth, is_trait) = (0, false);
                }
            }
            ' ' if depth == shown_depth && path[index..].starts_with(" as ") => is_trait = true,
            _ if depth == shown_depth && !is_trait => plain.push(character),
            _ => {}
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::CalleeKind::*;
    use super::*;

    #[test]
    fn a_path_is_shortened_to_what_the_user_wrote() {
        for (function, name, kind) in [
            ("tokio::sync::notify::Notify::notify_one", "Notify::notify_one", Function),
            ("tokio::sync::mutex::Mutex<T>::lock::{{closure}}", "Mutex::lock", Function),
            ("<tokio::sync::mutex::Mutex<fn() -> u8>>::lock::{closure#0}", "Mutex::lock", Function),
            ("<tokio::task::JoinHandle<T> as core::future::Future>::poll", "JoinHandle", Future),
            ("<smol::Sender<a::B<T>> as core::ops::Drop>::drop", "Sender", Destructor),
            ("tokio::task::yield_now::yield_now::{{closure}}", "yield_now", Function),
            ("tokio::time::timeout::<alloc::vec::Vec<u8>>", "timeout", Function),
        ] {
            assert_eq!(Callee::of(function), Callee { name: name.into(), kind });
        }
    }
}
