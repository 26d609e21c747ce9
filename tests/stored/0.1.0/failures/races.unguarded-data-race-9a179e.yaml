# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: races::unguarded
target: "specimens (lib)"
kind: data-race
message: '"reader" reads memory that "writer" writes, with nothing to order them'
seed: "07dmh5f7gj7yghsyrc00020000101tn329x02001nyp15wr200x3a"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/races.rs:26
    function: unguarded
    text: "let write = || unsafe { *data.get() = 1 };"
  - at: src/races.rs:28
    function: unguarded
    text: "let read = || _ = black_box(unsafe { *data.get() });"
meeting:
  - at: src/races.rs:28
    function: unguarded
    text: "let read = || _ = black_box(unsafe { *data.get() });"
    does: read
  - at: src/races.rs:26
    function: unguarded
    text: "let write = || unsafe { *data.get() = 1 };"
    does: write
schedule:
  - { thread: main, until: yields }
  - thread: "1"
    held-before:
      at: src/races.rs:26
      function: unguarded
      text: "let write = || unsafe { *data.get() = 1 };"
      does: write
    occurrence: 1
    overtaken-by:
      at: src/races.rs:28
      function: unguarded
      text: "let read = || _ = black_box(unsafe { *data.get() });"
      does: read
  - { thread: "2", until: yields }
  - { thread: "1", until: yields }
  - { thread: main, until: yields }
  - { thread: main, until: yields }
complete: true
