//! A typical finding of each kind.

use insta::assert_snapshot;

use super::*;

const BANK: &str = "\
fn transfer(&self, other: &Account) {
    let from = self.balance.lock().unwrap();
    let to = other.balance.lock().unwrap();
}

fn withdraw(&self, amount: i64) {
    if self.balance.load(SeqCst) >= amount {
        self.balance.fetch_sub(amount, SeqCst);
    }
}

fn audit(&self) {
    assert_eq!(self.balance(), 30);
}
";

const SLOT: &str = "\
unsafe fn read(&self) -> u64 {
    while self.busy.load(SeqCst) {}
    *self.value.get()
}

unsafe fn write(&self, value: u64) {
    *self.value.get() = value;
}

unsafe fn close(&self) {
    drop(Box::from_raw(self.value.get()));
}
";

fn bank() -> File {
    File::new("src/bank.rs", BANK)
}

fn slot() -> File {
    File::new("src/slot.rs", SLOT)
}

fn race(slot: &File) -> Finding {
    let sites = [
        participant("thread 2.1", "writes", slot.at(7, 5)),
        participant("reader", "reads", slot.at(3, 5)),
    ];
    finding(Kind::DataRace, "a write and a read of the same memory are unordered", sites)
}

#[test]
fn data_race() {
    assert_snapshot!(error(&race(&slot())));
}

#[test]
fn data_race_as_a_warning() {
    let slot = slot();
    let notes = vec!["both accesses are volatile, so the race may be meant".into()];
    let warning = Finding { notes, first_run: 1200, hits: 8, ..race(&slot) };
    assert_snapshot!(plain(&styled(&warning, Severity::Warning)));
}

#[test]
fn deadlock() {
    let bank = bank();
    let sites = [
        participant("worker-1", "waits for lock B", bank.at(3, 14)),
        participant("worker-1", "holds lock A", bank.at(2, 16)),
        participant("worker-2", "waits for lock A", bank.at(3, 14)),
        participant("worker-2", "holds lock B", bank.at(2, 16)),
    ];
    assert_snapshot!(error(&finding(
        Kind::Deadlock,
        "two threads wait for each other's lock",
        sites
    )));
}

#[test]
fn livelock() {
    let slot = slot();
    let sites = ["thread 1", "thread 2"].map(|thread| participant(thread, "spins", slot.at(2, 11)));
    assert_snapshot!(error(&finding(Kind::Livelock, "two threads spin for ever", sites)));
}

#[test]
fn panic() {
    let bank = bank();
    let message = "assertion `left == right` failed\n  left: -40\n right: 30";
    assert_snapshot!(error(&Finding {
        likely_cause: vec![
            participant("bob", "loads", bank.at(7, 21)),
            participant("alice", "subtracts", bank.at(8, 22))
        ],
        output: "\nalice takes 70\n\nbob takes 70\n".into(),
        ..finding(Kind::Panic, message, [participant("tests::shared", "panics", bank.at(13, 5))])
    }));
}

#[test]
fn use_after_free() {
    let (slot, user) =
        (slot(), File::new("src/lib.rs", "let seen = cache.get(key);\ncache.clear();\n"));
    let in_dependency =
        |line, column| Location { file: "cache-1.2.0/src/slot.rs".into(), ..slot.at(line, column) };
    let sites = [
        Participant {
            caller: Some(user.at(1, 18)),
            ..participant("thread 1", "reads", in_dependency(3, 5))
        },
        Participant {
            caller: Some(user.at(2, 7)),
            ..participant("thread 2", "freed it", in_dependency(11, 5))
        },
    ];
    assert_snapshot!(error(&finding(Kind::UseAfterFree, "a read of freed memory", sites)));
}

#[test]
fn double_free() {
    let slot = slot();
    let sites = [
        participant("thread 2", "frees it again", slot.at(11, 5)),
        participant("thread 1", "freed it", slot.at(11, 5)),
    ];
    assert_snapshot!(error(&finding(Kind::DoubleFree, "one block is freed twice", sites)));
}

#[test]
fn crash() {
    let slot = slot();
    assert_snapshot!(error(&Finding {
        likely_cause: vec![
            participant("thread 2", "writes", slot.at(7, 5)),
            participant("thread 1", "writes", slot.at(7, 5))
        ],
        ..finding(Kind::Crash, "the program died of SIGSEGV", [])
    }));
}

#[test]
fn atomicity_violation() {
    let bank = bank();
    let steps = vec![
        participant("bob", "loads", bank.at(7, 21)),
        participant("alice", "subtracts", bank.at(8, 22)),
        participant("bob", "subtracts", bank.at(8, 22)),
    ];
    let message = "another thread's write came inside an atomic region";
    let violation = finding(Kind::AtomicityViolation, message, [steps[1].clone()]);
    assert_snapshot!(error(&Finding { likely_cause: steps, ..violation }));
}

#[test]
fn styles_are_always_on() {
    assert!(styled(&race(&slot()), Severity::Error).starts_with("\x1b["));
}
