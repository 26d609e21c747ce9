//! Which executor has a task, as far as the frames of a statement tell.

use racefuzz_core::symbols::{Frame, Origin, Statement, Symbols};

/// The executor that spawns or polls a task at `statement`: a crate with its version, or else the
/// user's nearest line.
pub fn name(statement: Statement, symbols: &dyn Symbols) -> String {
    name_in(&statement.frames(symbols))
}

fn name_in(frames: &[Frame]) -> String {
    match frames.iter().find(|frame| frame.origin != Origin::Std && frame.line > 0) {
        Some(frame) if frame.origin == Origin::User => {
            format!("the executor at {}:{}", frame.file, frame.line)
        }
        Some(frame) => match package(frame) {
            (name, Some(version)) => format!("{name} {version}"),
            (name, None) => name.into(),
        },
        None => "an unknown executor".into(),
    }
}

/// The name of the package that has a dependency's `frame`, and its version if its folder has that.
pub fn package(frame: &Frame) -> (&str, Option<&str>) {
    let folder = frame.file.split('/').find(|part| !part.is_empty()).unwrap_or_default();
    // A package's name has no dot, so the first one follows the major version.
    match folder.find('.').and_then(|dot| folder[..dot].rfind('-')) {
        Some(dash) => (&folder[..dash], Some(&folder[dash + 1..])),
        None => (folder, None),
    }
}

#[cfg(test)]
mod tests {
    use Origin::{Dependency, Std, User};

    use super::*;

    fn frame(origin: Origin, file: &str) -> Frame {
        Frame { function: String::new(), file: file.into(), path: None, line: 7, column: 1, origin }
    }

    #[test]
    fn a_crate_is_named_with_its_version() {
        for (file, name) in [
            ("tokio-0.2.25/src/runtime/task/core.rs", "tokio 0.2.25"),
            ("async-task-5.0.0-rc.1/src/raw.rs", "async-task 5.0.0-rc.1"),
            ("my-executor-2/src/lib.rs", "my-executor-2"),
        ] {
            let frames = [frame(Std, "core/src/mem.rs"), frame(Dependency, file)];
            assert_eq!(name_in(&frames), name);
        }
    }

    #[test]
    fn the_users_own_executor_is_named_by_its_line() {
        let pin = frame(Std, "core/src/future/future.rs");
        assert_eq!(name_in(&[pin.clone(), frame(User, "src/a.rs")]), "the executor at src/a.rs:7");
        assert_eq!(name_in(&[pin]), "an unknown executor");
    }
}
