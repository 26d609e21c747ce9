# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: memory::double_free
target: "specimens (lib)"
kind: double-free
message: '"user" frees memory that "closer" has already freed'
seed: "07dmh5f7gj7yghtk3peg02000010106h2be04001g38h49g102je2"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/memory.rs:16
    function: after_closing
    text: "drop(unsafe { Box::from_raw(buffer.load(SeqCst)) });"
  - at: src/memory.rs:36
    function: double_free
    text: "after_closing(|buffer| drop(unsafe { Box::from_raw(buffer) }));"
schedule:
  - { thread: main, until: yields }
  - { thread: "2", until: yields }
  - { thread: "1", until: yields }
complete: true
