# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: races::late_store
target: "specimens (lib)"
kind: panic
message: "the door is closed"
seed: "07dmh5f7gj7yghtr1dvg03g000101r5929gg2001g6f142g203jfw"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/races.rs:59
    function: late_store
    text: 'assert!(!closed.load(SeqCst), "the door is closed");'
schedule:
  - { thread: main, until: yields }
  - { thread: "1", until: yields }
  - { thread: "2", until: yields }
  - { thread: main, until: yields }
  - { thread: main, until: yields }
complete: true
