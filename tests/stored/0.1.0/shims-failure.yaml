# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: failure_files::by_attribute
target: shims
kind: panic
message: "assertion `left == right` failed"
seed: "07dmh5f760gxb3bfqre00000000cjar"
settings:
  cpus: 4
  max-steps: 100000000
sites:
  - at: tests/shims/failure_files.rs:40
    function: count
    text: "assert_eq!(count.load(SeqCst), 2);"
schedule:
  - { thread: main, until: yields }
  - thread: "2"
    held-before:
      at: tests/shims/failure_files.rs:37
      function: count
      text: "count.store(seen + 1, SeqCst);"
      does: atomic-store
    occurrence: 1
    overtaken-by:
      at: tests/shims/failure_files.rs:36
      function: count
      text: "let seen = count.load(SeqCst);"
      does: atomic-load
  - { thread: "1", until: yields }
  - { thread: "2", until: yields }
  - { thread: main, until: yields }
complete: true
