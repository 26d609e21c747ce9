# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: memory::null_pointer
target: "specimens (lib)"
kind: crash
message: 'segmentation fault: a null pointer was followed, in "user"'
seed: "07dmh5f7gj7yghsfv2h00200001018cv28204001tje1418102nfa"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/memory.rs:45
    function: null_pointer
    text: "let read = || _ = black_box(unsafe { slot.load(SeqCst).read() });"
schedule:
  - { thread: main, until: yields }
  - { thread: "2", until: yields }
  - { thread: "1", until: yields }
complete: true
