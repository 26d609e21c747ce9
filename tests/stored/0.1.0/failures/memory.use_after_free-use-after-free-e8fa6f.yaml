# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: memory::use_after_free
target: "specimens (lib)"
kind: use-after-free
message: '"user" reads memory that "closer" has already freed'
seed: "07dmh5f7gj7yghv23c6g02000010106h2be04001g38h49g101ena"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/memory.rs:16
    function: after_closing
    text: "drop(unsafe { Box::from_raw(buffer.load(SeqCst)) });"
  - at: src/memory.rs:30
    function: use_after_free
    text: "after_closing(|buffer| _ = black_box(unsafe { *buffer }));"
schedule:
  - { thread: main, until: yields }
  - { thread: "2", until: yields }
  - { thread: "1", until: yields }
complete: true
