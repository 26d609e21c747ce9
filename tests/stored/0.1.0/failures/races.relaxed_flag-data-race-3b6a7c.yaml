# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: races::relaxed_flag
target: "specimens (lib)"
kind: data-race
message: '"writer" writes memory that "reader" reads, with nothing to order them'
seed: "07dmh5f7gj7yghsc7rhg10000002ge0"
settings:
  cpus: 4
  max-steps: 100000000
sites:
  - at: src/races.rs:37
    function: relaxed_flag
    text: "unsafe { *data.get() = 1 };"
  - at: src/races.rs:43
    function: relaxed_flag
    text: "black_box(unsafe { *data.get() });"
schedule:
  - { thread: main, until: yields }
  - { thread: "1", until: yields }
  - { thread: "2", until: yields }
  - { thread: main, until: yields }
  - { thread: main, until: yields }
complete: true
