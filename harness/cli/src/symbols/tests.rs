//! Tests on small programs that are compiled, but never run.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use racefuzz_core::symbols::{Origin, Role, Site, SiteInfo, Symbols};
use tempfile::TempDir;

use super::*;

const FLAGS: [&str; 6] = [
    "--edition=2024",
    "-Copt-level=2",
    "-Cdebuginfo=limited",
    "-Cpasses=forceattrs tsan",
    "-Cllvm-args=-force-attribute=sanitize_thread",
    // Nothing defines the hooks.
    "-Clink-arg=-Wl,--unresolved-symbols=ignore-all",
];

const LOCKING: &str = "use std::{hint::black_box, sync::{Arc, Mutex}, thread};
static TOTAL: Mutex<u64> = Mutex::new(0);
fn main() {
    *black_box(&TOTAL).lock().unwrap() += 1;
    black_box(Arc::clone(black_box(&Arc::new(1))));
    thread::spawn(|| ()).join().unwrap();
}";

/// A one-file workspace and its executable.
struct Program {
    folder: TempDir,
    executable: PathBuf,
}

impl Program {
    fn compile(source: &str, flags: &[&str]) -> Program {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("main.rs"), source).unwrap();
        let mut rustc = Command::new("rustc");
        rustc.current_dir(folder.path()).arg("main.rs").args(FLAGS).args(flags);
        let output = rustc.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Program { executable: folder.path().join("main"), folder }
    }

    fn workspace(&self) -> Workspace {
        let root = self.folder.path().canonicalize().unwrap();
        Workspace { cache_dir: root.join("cache"), root, members: Vec::new(), sysroot: "/".into() }
    }

    fn load(&self) -> Result<DebugInfo> {
        DebugInfo::load(&self.executable, &self.workspace())
    }
}

/// The lines of `main.rs` that have a site with `role`.
fn lines_with(role: Role, debug_info: &DebugInfo) -> Vec<u32> {
    let mut lines: Vec<_> = (debug_info.table().iter())
        .filter(|(_, info)| info.role == role)
        .filter_map(|&(site, _)| {
            let frames = debug_info.frames(site);
            frames.iter().find(|frame| frame.origin == Origin::User).map(|frame| frame.line)
        })
        .collect();
    lines.sort_unstable();
    lines.dedup();
    lines
}

#[test]
fn roles_are_found_under_either_mangling() {
    for flags in [&[][..], &["-Csymbol-mangling-version=v0"]] {
        let debug_info = Program::compile(LOCKING, flags).load().unwrap();
        assert_eq!(lines_with(Role::ModelledMutex, &debug_info), [4]);
        assert_eq!(lines_with(Role::Unlock, &debug_info), [4]);
        assert_eq!(lines_with(Role::RefCount, &debug_info), [5]);
        assert!(lines_with(Role::Bookkeeping, &debug_info).contains(&6));
    }
}

#[test]
fn sites_lines_and_statics_are_named() {
    let program = Program::compile(LOCKING, &[]);
    let fresh = program.load().unwrap();
    let debug_info = program.load().unwrap();
    assert_eq!(debug_info.table(), fresh.table());
    assert!(debug_info.table().is_sorted_by(|left, right| left.0 < right.0));

    let lock = SiteInfo { origin: Origin::User, role: Role::ModelledMutex };
    let &(site, _) = debug_info.table().iter().find(|(_, info)| *info == lock).unwrap();
    assert_eq!(debug_info.info(site), lock);
    let frames = debug_info.frames(site);
    assert_eq!(frames[0].file, "core/src/sync/atomic.rs");
    let main = frames.last().unwrap();
    assert_eq!((&*main.function, &*main.file, main.line), ("main::main", "main.rs", 4));
    assert_eq!(fs::read_to_string(main.path.as_ref().unwrap()).unwrap(), LOCKING);

    for nowhere in [Site::NONE, Site(u32::MAX)] {
        assert_eq!(debug_info.info(nowhere), SiteInfo::default());
        assert_eq!(debug_info.frames(nowhere), []);
    }

    let (_, lines) = debug_info.lines().into_iter().find(|(file, _)| file == "main.rs").unwrap();
    assert!(lines.windows(3).any(|lines| lines == [4, 5, 6]), "{lines:?}");
}

#[test]
fn a_cached_table_is_not_used_for_another_build_or_workspace() {
    let has_users_lock = |debug_info: DebugInfo| {
        let lock = SiteInfo { origin: Origin::User, role: Role::ModelledMutex };
        debug_info.table().iter().any(|(_, info)| *info == lock)
    };
    let program = Program::compile(LOCKING, &[]);
    assert!(has_users_lock(program.load().unwrap()));
    let moved = Workspace { root: "/moved".into(), ..program.workspace() };
    assert!(!has_users_lock(DebugInfo::load(&program.executable, &moved).unwrap()));

    assert!(has_users_lock(program.load().unwrap()));
    fs::rename(&Program::compile("fn main() {}", &[]).executable, &program.executable).unwrap();
    assert!(!has_users_lock(program.load().unwrap()));
}

#[test]
fn the_fingerprint_follows_the_source_and_not_the_folder() {
    let of = |source: &str, flag| fingerprint(&Program::compile(source, &[flag]).executable);
    let original = of(LOCKING, "-Clink-arg=-Wl,-rpath,/one").unwrap();
    assert_eq!(of(LOCKING, "-Clink-arg=-Wl,-rpath,/two").unwrap(), original);
    let edited = LOCKING.replace("Mutex::new(0)", "Mutex::new(7)");
    assert_ne!(of(&edited, "-Clink-arg=-Wl,-rpath,/one").unwrap(), original);
}

#[test]
fn raw_atomics_are_told_apart() {
    let cases = [
        ("word.fetch_add(1, SeqCst); fence(SeqCst)", false, false, 0),
        ("word.fetch_max(1, SeqCst)", true, false, 0),
        (r#"unsafe { std::arch::asm!("lock inc dword ptr [{}]", in(reg) word) }"#, false, true, 1),
        (
            r#"unsafe { std::arch::asm!("lock not dword ptr [{}]", in(reg) &mut 0) }"#,
            false,
            false,
            1,
        ),
    ];
    for (statement, is_min_max, is_unseen, fences) in cases {
        let source = format!(
            "use std::sync::atomic::{{*, Ordering::*}};
            static WORD: AtomicU32 = AtomicU32::new(0);
            fn main() {{ let word = std::hint::black_box(&WORD); {statement}; }}"
        );
        let program = Program::compile(&source, &[]);
        assert_eq!(has_unhooked_min_max(&program.executable).unwrap(), is_min_max, "{statement}");
        let debug_info = program.load().unwrap();
        assert_eq!(debug_info.has_unseen_atomics(), is_unseen, "{statement}");
        assert_eq!(debug_info.fences().len(), fences, "{statement}");
    }
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let program = Program::compile("fn main() {}", &["-Cstrip=symbols"]);
    let error = || program.load().err().unwrap().to_string();
    let message = error();
    assert!(message.contains(program.executable.to_str().unwrap()), "{message}");
    assert!(message.contains("symbols were stripped"), "{message}");

    let whole = fs::read(&program.executable).unwrap();
    for length in [0, 16, whole.len() / 2] {
        fs::write(&program.executable, &whole[..length]).unwrap();
        assert!(error().contains("not a valid 64-bit ELF file"), "{length} bytes");
    }
    fs::remove_file(&program.executable).unwrap();
    assert!(error().contains("No such file"));
}
