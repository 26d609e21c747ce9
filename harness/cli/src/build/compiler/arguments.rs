//! What a compiler's command line asks for.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, bail};

/// With any of these, the compiler stops before it links a program or a shared library.
const NO_LINKING: [&str; 7] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r"];

/// Options whose value is the next word, which is then neither an option nor an input.
const TAKE_A_VALUE: &str = "-o -x -I -L -D -U -B -T -u -z -e -MF -MT -MQ -include -imacros \
    -isystem -iquote -idirafter -isysroot --sysroot --param -target -mllvm -Xlinker -Xassembler \
    -Xpreprocessor -Xclang";

/// Flags that are not passed on. `-fsanitize=thread` is added again in a form that links no `libtsan`.
/// Reports need the symbols, and the runtime replaces functions of libstdc++ and libgcc.
const DROPPED: [&str; 6] =
    ["-fsanitize=thread", "-s", "-Wl,-s", "-Wl,--strip-all", "-static-libstdc++", "-static-libgcc"];

/// How deep `@file` arguments are followed. The compiler reports a file that names itself.
const MAX_NESTING: usize = 8;

/// A command line that can be instrumented.
#[derive(Debug)]
pub struct Arguments {
    /// What to pass on.
    pub words: Vec<OsString>,
    /// False for `--version` and the like.
    pub has_input: bool,
    /// Whether the linker runs, if there is an input.
    pub links: bool,
    /// Whether the linker makes a shared library, if it runs.
    pub is_shared: bool,
    /// The value of the last `-o`.
    pub output: Option<PathBuf>,
}

impl Arguments {
    pub fn read(given: Vec<OsString>) -> Result<Self> {
        let mut arguments = Self {
            words: Vec::new(),
            has_input: false,
            links: true,
            is_shared: false,
            output: None,
        };
        arguments.words = arguments.sift(given, 0)?;
        Ok(arguments)
    }

    /// Notes what `given` asks for, and gives the words to pass on.
    fn sift(&mut self, given: Vec<OsString>, depth: usize) -> Result<Vec<OsString>> {
        let (mut kept, mut given) = (Vec::new(), given.into_iter());
        while let Some(word) = given.next() {
            let text = word.to_string_lossy().into_owned();
            if let Some(inner) = response_file(&text).filter(|_| depth < MAX_NESTING) {
                // The file may be there because its words are too many for a command line.
                let sifted = self.sift(inner.clone(), depth + 1)?;
                kept.extend(if sifted == inner { vec![word] } else { sifted });
            } else if let Some(reason) = objection(&text) {
                bail!("`{text}` cannot be used with racefuzz: {reason}");
            } else if TAKE_A_VALUE.split_whitespace().any(|option| option == text) {
                let value = given.next();
                if text == "-o" {
                    self.output = value.clone().map(PathBuf::from);
                }
                kept.extend([word].into_iter().chain(value));
            } else if !DROPPED.contains(&&*text) {
                self.has_input |= text == "-" || !text.starts_with('-') || text.starts_with("-l");
                self.links &= !NO_LINKING.contains(&&*text);
                self.is_shared |= text == "-shared" || text == "--shared";
                if let Some(path) = word.as_bytes().strip_prefix(b"-o") {
                    self.output = Some(OsStr::from_bytes(path).into());
                }
                kept.push(word);
            }
        }
        Ok(kept)
    }
}

fn response_file(word: &str) -> Option<Vec<OsString>> {
    let text = fs::read_to_string(word.strip_prefix('@')?).ok()?;
    Some(shlex::split(&text.replace("\r\n", "\n"))?.into_iter().map(OsString::from).collect())
}

/// Why `flag` cannot be used, if it cannot.
fn objection(flag: &str) -> Option<&'static str> {
    match flag {
        "-static" | "--static" | "-static-pie" => {
            Some("its runtime is a shared library, which replaces functions of the shared libc")
        }
        "-m32" | "-mx32" | "-m16" => Some("it runs only x86-64 programs"),
        _ if flag.strip_prefix("-fsanitize=").is_some_and(|which| which != "thread") => {
            Some("its runtime takes the place of a sanitizer's, so build without other sanitizers")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Arguments> {
        Arguments::read(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn only_a_command_with_an_input_and_no_early_stop_links() {
        for (line, links) in [
            ("a.c", true),
            ("-MD -MF a.d a.o libb.a -o a", true),
            ("-x c -", true),
            ("a.o -Xlinker -E", true),
            ("-c a.c", false),
            ("-MM a.c", false),
            ("--version", false),
            ("-v -I include -o a", false),
        ] {
            let arguments = read(line).unwrap();
            assert_eq!(arguments.has_input && arguments.links, links, "{line}");
        }
    }

    #[test]
    fn response_files_are_read_and_kept_unless_they_must_change() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("flags");
        let with = |content: &str| {
            fs::write(&file, content).unwrap();
            read(&format!("@{}", file.display()))
        };
        let plain = with("-c\r\n'a b.c'\r\n").unwrap();
        assert!(plain.has_input && !plain.links && plain.words.len() == 1);
        assert_eq!(with("-s a.c").unwrap().words, ["a.c"]);
        assert!(with("a.c -fsanitize=thread,address").is_err());
    }
}
