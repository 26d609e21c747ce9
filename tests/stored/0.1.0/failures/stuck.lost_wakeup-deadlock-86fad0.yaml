# A bug that racefuzz found. Commit this file, and every search tries it first.
version: 1
test: stuck::lost_wakeup
target: "specimens (lib)"
kind: deadlock
message: '"waiter" waits for a wake-up that never comes'
seed: "07dmh5f7gj7yghsyfq0g02000010106h28004001g38h450101rze"
settings:
  cpus: 4
  max-steps: 100000000
  time-stands-still: true
sites:
  - at: src/stuck.rs:29
    function: lost_wakeup
    text: "drop(changed.wait(guard));"
schedule:
  - { thread: main, until: yields }
  - thread: "1"
    held-before:
      at: src/stuck.rs:28
      function: lost_wakeup
      text: "let guard = ready.lock().unwrap();"
      does: lock
    occurrence: 1
    overtaken-by:
      at: src/stuck.rs:33
      function: lost_wakeup
      text: "*ready.lock().unwrap() = true;"
      does: lock
  - { thread: "2", until: yields }
  - { thread: "1", until: yields }
complete: true
