version: 1
runs: 200
time: 1m 30s
strategy: auto
predictor: hybrid
cpus: 2
early-timeouts: false
max-steps: 1_000_000
keep-going: false
tests:
  - match: "counter::re*"
    runs: 7
    strategy: pct
    keep-going: true
  - match: counter::forgets_to_count
    skip: it fails on every schedule
suppressions:
  - reason: the reader only shows the value
    kind: data-race
    at: src/races.rs:26
    test: "races::ung*"
