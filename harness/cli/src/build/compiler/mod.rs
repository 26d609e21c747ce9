//! The system's C and C++ compilers, made to instrument what they compile.
//!
//! The user's arguments are passed on, with ours after them. Ours ask for ThreadSanitizer's hooks
//! but not for its library, and link the runtime in front of every other library.

mod arguments;
mod sampling;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use self::arguments::Arguments;
pub use self::sampling::run_for_sampling;
use super::runtime::{self, LIBRARY_NAME, Runtime};
use super::{Error, files, prebuilt};

/// Set for the compiler, so that a wrapper which leads back here is noticed.
const NESTING_VARIABLE: &str = "RACEFUZZ_IN_COMPILER";

/// Gives the flag to gcc's compiler proper only. Its driver would link `libtsan` too.
const GCC_SPECS: &str = "*cc1:\n+ -fsanitize=thread\n";

/// Reports need lines, and calling context needs every frame. The rest would hide accesses or
/// debug info.
const CODE_FLAGS: [&str; 7] = [
    "-g",
    "-fno-omit-frame-pointer",
    "-fno-optimize-sibling-calls",
    "-fno-lto",
    "-gno-split-dwarf",
    "-gz=none",
    "-U_FORTIFY_SOURCE",
];

/// The functions that the runtime replaces for every caller, so that they need no wrapping.
const INTERPOSED: [&str; 3] = ["memcmp", "bcmp", "strlen"];

/// Which compiler is meant.
#[derive(Clone, Copy)]
pub enum Language {
    C,
    Cxx,
}

impl Language {
    /// The variable that names its compiler, and the compiler otherwise.
    fn compiler(self) -> (&'static str, &'static str) {
        match self {
            Self::C => ("RACEFUZZ_CC", "cc"),
            Self::Cxx => ("RACEFUZZ_CXX", "c++"),
        }
    }
}

/// Why the compiler cannot be run as it was asked.
#[derive(Debug, thiserror::Error)]
pub enum CompilerError {
    #[error("cannot run the compiler `{compiler}`: {cause}; `{variable}` can name another")]
    Missing { compiler: String, variable: &'static str, cause: std::io::Error },
    #[error("`{0}` is neither gcc nor clang for x86-64 Linux")]
    Unknown(String),
    #[error("`{0}` leads back to `cargo racefuzz`; let it name the real compiler")]
    Nested(&'static str),
    #[error("`{flag}` cannot be used with racefuzz: {reason}")]
    Refused { flag: String, reason: &'static str },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Gcc { major: u32 },
    Clang,
}

/// A compiler's command, and the variable that could name another.
struct Compiler {
    words: Vec<String>,
    variable: &'static str,
}

impl Compiler {
    fn of(language: Language) -> Result<Self, CompilerError> {
        let (variable, usual) = language.compiler();
        if env::var_os(NESTING_VARIABLE).is_some() {
            return Err(CompilerError::Nested(variable));
        }
        let given = env::var(variable).ok().filter(|given| !given.trim().is_empty());
        let words = match given {
            None => vec![usual.into()],
            Some(path) if Path::new(&path).is_file() => vec![path],
            Some(line) => {
                shlex::split(&line).filter(|words| !words.is_empty()).unwrap_or(vec![line])
            }
        };
        Ok(Self { words, variable })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env(NESTING_VARIABLE, "1");
        command
    }

    /// Asks its preprocessor, since `cc` may be either.
    fn family(&self) -> Result<Family, CompilerError> {
        let (compiler, variable) = (self.words.join(" "), self.variable);
        let mut command = self.command();
        command.args(["-dM", "-E", "-x", "c", "/dev/null"]).stderr(Stdio::inherit());
        let macros = match command.output() {
            Ok(output) => String::from_utf8_lossy(&output.stdout).into_owned(),
            Err(cause) => return Err(CompilerError::Missing { compiler, variable, cause }),
        };
        let value = |name: &str| {
            let definition = format!("#define {name} ");
            macros.lines().find_map(|line| line.strip_prefix(&definition)?.parse::<u32>().ok())
        };
        match (value("__x86_64__").and(value("__linux__")), value("__clang__"), value("__GNUC__")) {
            (Some(_), Some(_), _) => Ok(Family::Clang),
            (Some(_), None, Some(major)) => Ok(Family::Gcc { major }),
            _ => Err(CompilerError::Unknown(compiler)),
        }
    }
}

/// The command that does what the compiler would with these arguments, but instrumented.
pub fn instrumented(language: Language, arguments: Vec<OsString>) -> Result<Command, Error> {
    let arguments = Arguments::read(arguments)?;
    let compiler = Compiler::of(language)?;
    let family = compiler.family()?;
    let mut command = compiler.command();
    if !arguments.has_input {
        command.args(arguments.words);
        return Ok(command);
    }
    let runtime = Runtime::install(&prebuilt::cache_dir()?)?;
    let wrapped = runtime::wrapped_functions();
    if arguments.links {
        let linker = linker_flags(&runtime.load_folder, &wrapped);
        command.args(linker.into_iter().flat_map(|flag| ["-Xlinker".into(), flag]));
        command.arg("-pthread");
    }
    command.args(arguments.words).args(CODE_FLAGS).args(hook_flags(family, &runtime)?);
    // The compiler would do small ones inline, where they get no hook.
    let libc = wrapped.into_iter().filter(|name| !name.starts_with('_')).chain(INTERPOSED);
    command.args(libc.map(|name| format!("-fno-builtin-{name}")));
    Ok(command)
}

/// What makes the compiler call a hook for each access.
fn hook_flags(family: Family, runtime: &Runtime) -> Result<Vec<OsString>, Error> {
    let Family::Gcc { major } = family else {
        let flags = "-fsanitize=thread -fno-sanitize-link-runtime -Qunused-arguments \
                     -mllvm -tsan-instrument-read-before-write -mllvm -tsan-distinguish-volatile";
        return Ok(flags.split_whitespace().map(OsString::from).collect());
    };
    let mut specs = OsString::from("-specs=");
    let path = runtime.load_folder.join("gcc.specs");
    files::install(&path, GCC_SPECS.as_bytes())?;
    specs.push(path);
    // The warning is that ThreadSanitizer does not understand fences. The runtime does.
    let newer = ["--param=tsan-distinguish-volatile=1", "-Wno-tsan"].map(OsString::from);
    Ok([specs].into_iter().chain(newer.into_iter().filter(|_| major >= 11)).collect())
}

/// The search path also records which runtime the program was built for; see [`prebuilt`].
fn linker_flags(runtime_folder: &Path, wrapped: &[&str]) -> Vec<OsString> {
    let folder = runtime_folder.as_os_str();
    let library = format!("--push-state --no-as-needed -l{LIBRARY_NAME} --pop-state -znow");
    let paths = ["-L".as_ref(), folder, "--enable-new-dtags".as_ref(), "-rpath".as_ref(), folder];
    (paths.into_iter().map(OsString::from))
        .chain(library.split(' ').map(OsString::from))
        .chain(wrapped.iter().map(|name| format!("--wrap={name}").into()))
        .collect()
}
