# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: counter::loses_an_update
target: "specimens (lib)"
kind: panic
message: "assertion `left == right` failed: an update was lost"
seed: "07dmh5f7gj7yghyt8h5g020000101x4t2aj04001jpyh4yg1008s0"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/counter.rs:11
    function: count_with
    text: 'assert_eq!(count.into_inner(), 2, "an update was lost");'
schedule:
  - { thread: main, until: yields }
  - thread: "1"
    held-before:
      at: src/counter.rs:18
      function: loses_an_update
      text: "count.store(stale + 1, SeqCst);"
      does: atomic-store
    occurrence: 1
    overtaken-by:
      at: src/counter.rs:9
      function: count_with
      text: "let add_one = || _ = count.fetch_add(1, SeqCst);"
      does: atomic-update
  - { thread: "2", until: yields }
  - { thread: "1", until: yields }
  - { thread: main, until: yields }
  - { thread: main, until: yields }
complete: true
