# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: stuck::lock_cycle
target: "specimens (lib)"
kind: deadlock
message: "two threads wait for each other's lock"
seed: "07dmh5f7gj7yghxgzptg0200001040d0t891j082040040d0t89ag4g3041g1mv0"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/stuck.rs:14
    function: lock_cycle
    text: "let _paper = paper.lock().unwrap();"
  - at: src/stuck.rs:18
    function: lock_cycle
    text: "let _pen = pen.lock().unwrap();"
    nth: 2
schedule:
  - { thread: main, until: yields }
  - thread: "1"
    held-before:
      at: src/stuck.rs:14
      function: lock_cycle
      text: "let _paper = paper.lock().unwrap();"
      does: lock
    occurrence: 1
    overtaken-by:
      at: src/stuck.rs:17
      function: lock_cycle
      text: "let _paper = paper.lock().unwrap();"
      nth: 2
      does: lock
  - { thread: "2", until: yields }
complete: true
