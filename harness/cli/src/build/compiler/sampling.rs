//! The compilers, made to hook only atomics and to link the sampler.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::{env, fs};

use anyhow::{Context, Result};
use racefuzz_sampler::settings::Settings;

use super::arguments::Arguments;
use super::{Compiler, Language, Vendor};
use crate::build::flags::SAMPLER_LINKER_FLAGS;
use crate::build::sampler;
use crate::error::could_not;
use crate::files::cache;
use crate::symbols::Workspace;
use crate::symbols::sampled::Hooked;

/// Reports need lines. The table needs each function's flags, by which it knows what has hooks, and
/// the sampler needs to unwind. Without the PLT, even `memcpy` would be a call through a pointer.
const CODE_FLAGS: &str = "-g -grecord-gcc-switches -gno-split-dwarf -gz=none -fno-lto \
    -fasynchronous-unwind-tables -fplt";

/// gcc cannot limit ThreadSanitizer to atomics, but it can leave them all to a library. Indirect
/// calls go through the sampler's thunks. The other flags keep it from loading what the source does
/// not: it would turn `if (acquire(flag)) x = data;` into a conditional move, which always loads.
const GCC_FLAGS: &str = "-fno-inline-atomics -mindirect-branch=thunk-extern \
    -mindirect-branch-register -fno-hoist-adjacent-loads -fno-if-conversion \
    -fno-tree-loop-if-convert -fno-tree-loop-im -fno-move-loop-invariants";
const GCC_MARK: &str = "-fno-inline-atomics";

const CLANG_FLAGS: &str = "-fsanitize=thread -fno-sanitize-link-runtime -Qunused-arguments \
    -fno-sanitize-thread-memory-access -fno-sanitize-thread-func-entry-exit \
    -mretpoline-external-thunk -mllvm -x86-promote-anyext-load=false";
const CLANG_MARK: &str = "-fno-sanitize-thread-memory-access";

/// Does what the compiler would with these arguments, and finishes the executable if it links one.
pub fn run_for_sampling(language: Language, arguments: Vec<OsString>) -> Result<ExitStatus> {
    let Arguments { words, has_input, links, is_shared, output } = Arguments::read(arguments)?;
    let compiler = Compiler::of(language)?;
    let vendor = compiler.vendor()?;
    let mut command = compiler.command();
    let (flags, mark) =
        if vendor == Vendor::Clang { (CLANG_FLAGS, CLANG_MARK) } else { (GCC_FLAGS, GCC_MARK) };
    if has_input && links {
        // Not as an input, which an earlier `-x` would apply to.
        command.arg("-Xlinker").arg(sampler::install(&cache::user_folder()?)?);
    }
    command.args(words);
    if has_input {
        command.args(CODE_FLAGS.split_whitespace().chain(flags.split_whitespace()));
        command.args((vendor != Vendor::Clang).then(gcc_macros).into_iter().flatten());
        command.args(SAMPLER_LINKER_FLAGS.iter().filter(|_| links));
    }
    let status = command.status().with_context(could_not("run", command.get_program()))?;

    let program = output.unwrap_or("a.out".into());
    if status.success() && has_input && links && !is_shared && program.is_file() {
        let root = env::current_dir().with_context(could_not("find", "."))?;
        let workspace = Workspace::without_manifest(root, PathBuf::new());
        let hooked = Hooked::WithFlag(mark);
        sampler::add_table(&program, &program, &workspace, hooked, Settings::default())
            // `make` would take the unfinished executable for an up-to-date one.
            .inspect_err(|_| _ = fs::remove_file(&program))?;
    }
    Ok(status)
}

/// Spells the builtins that gcc inlines in any case as ones that it does not. Some would release
/// by a plain store, or by no instruction at all.
fn gcc_macros() -> impl Iterator<Item = String> {
    let fences = ["thread", "signal"].map(|scope| {
        format!(
            "__atomic_{scope}_fence(o)=__extension__({{ char __racefuzz; \
             __atomic_store_n(&__racefuzz, 0, __ATOMIC_RELEASE); __atomic_{scope}_fence(o); }})"
        )
    });
    let flags = [
        "__atomic_clear(p,o)=__atomic_store_n((volatile char *)(p), 0, o)",
        "__atomic_test_and_set(p,o)=__atomic_exchange_n((volatile char *)(p), 1, o)",
        "__sync_lock_release(p,...)=__atomic_store_n(p, 0, __ATOMIC_RELEASE)",
    ];
    // These would be noticed, but only by ending every thread's watches.
    let updates = ["add", "sub", "and", "or", "xor"].into_iter().flat_map(|op| {
        [format!("fetch_and_{op}"), format!("{op}_and_fetch")].map(|name| {
            let new = name.replacen("_and_", "_", 1);
            format!("__sync_{name}(p,...)=__atomic_{new}(p, __VA_ARGS__, __ATOMIC_SEQ_CST)")
        })
    });
    let all = fences.into_iter().chain(flags.map(String::from)).chain(updates);
    all.map(|definition| format!("-D{definition}"))
}
