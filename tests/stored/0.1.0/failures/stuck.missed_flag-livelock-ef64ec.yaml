# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: stuck::missed_flag
target: "specimens (lib)"
kind: livelock
message: '"spinner" spins for ever, and no other thread can change that'
seed: "07dmh5f7gj7yghzzhc9002000010115c2a904001y6rh5zr100rdj"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/stuck.rs:45
    function: missed_flag
    text: "while !done.load(SeqCst) {"
schedule:
  - { thread: main, until: yields }
  - { thread: "2", until: yields }
  - { thread: "1", until: yields }
complete: true
