version: 1
candidates:
  # confirmed and harmful (hit in 1 of 1 run, 100%; 1 failed)
  - race: [src/counter.rs:9, src/counter.rs:18]
    test: counter::loses_an_update
  # not tried before the search ended
  - race: [src/counter.rs:9, src/counter.rs:17]
    test: counter::loses_an_update
  # not tried before the search ended
  - atomicity: [src/counter.rs:17, src/counter.rs:9, src/counter.rs:18]
    test: counter::loses_an_update
  # not tried before the search ended
  - race: [src/counter.rs:9, src/counter.rs:11]
    test: counter::loses_an_update
  # not tried before the search ended
  - race: [src/counter.rs:11, src/counter.rs:18]
    test: counter::loses_an_update
  # confirmed and harmless so far (hit in 1 of 1 run, 100%)
  - race: [src/races.rs:26, src/races.rs:28]
    test: races::unguarded
  # confirmed and harmful (hit in 1 of 1 run, 100%; 1 failed)
  - deadlock: [src/stuck.rs:14, src/stuck.rs:18]
    test: stuck::lock_cycle
  # not tried before the search ended
  - race: [src/stuck.rs:14, src/stuck.rs:17]
    test: stuck::lock_cycle
  # not tried before the search ended
  - race: [src/stuck.rs:13, src/stuck.rs:18]
    test: stuck::lock_cycle
  # not tried before the search ended
  - atomicity: [src/stuck.rs:13, src/stuck.rs:17, src/stuck.rs:18, src/stuck.rs:14]
    test: stuck::lock_cycle
  # not tried before the search ended
  - atomicity: [src/stuck.rs:17, src/stuck.rs:13, src/stuck.rs:14, src/stuck.rs:18]
    test: stuck::lock_cycle
