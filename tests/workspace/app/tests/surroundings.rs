use std::env;
use std::path::Path;

/// It fails, so that what it prints is shown.
#[test]
fn prints_its_surroundings() {
    println!("\nseen: folder={}", env::current_dir().unwrap().display());
    let wanted = ["CARGO_PKG_", "CARGO_MANIFEST_", "SEEN_"];
    for (name, value) in env::vars().filter(|(name, _)| wanted.iter().any(|w| name.starts_with(w)))
    {
        println!("seen: {name}={value}");
    }
    // These lead into the target folder, which is another one under racefuzz.
    println!("seen: OUT_DIR {}", env::var("OUT_DIR").is_ok_and(|path| path == env!("OUT_DIR")));
    let binary = env!("CARGO_BIN_EXE_app");
    println!("seen: binary {}", env::var("CARGO_BIN_EXE_app").is_ok_and(|path| path == binary));
    let libraries: Vec<_> = env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap()).collect();
    for path in [Path::new(binary), &env::current_exe().unwrap()] {
        println!(
            "seen: libraries {}",
            libraries.iter().any(|folder| path.parent() == Some(folder))
        );
    }
    panic!("as it should");
}
