//! Bank accounts that threads can share.
//!
//! It is all safe Rust, every balance is behind a lock, and `cargo test` nearly always passes. It
//! has two concurrency bugs all the same: `cargo racefuzz test` makes both happen.

use std::sync::Mutex;
use std::{error, fmt, ptr};

/// An account, which must never be overdrawn.
#[derive(Debug)]
pub struct Account {
    balance: Mutex<i64>,
}

impl Account {
    /// Opens an account with a first deposit.
    pub fn new(deposit: u32) -> Self {
        Self { balance: Mutex::new(deposit.into()) }
    }

    /// The money in the account.
    pub fn balance(&self) -> i64 {
        *self.balance.lock().unwrap()
    }

    /// Pays money in.
    pub fn deposit(&self, amount: u32) {
        *self.balance.lock().unwrap() += i64::from(amount);
    }

    /// Takes money out, if there is enough.
    pub fn withdraw(&self, amount: u32) -> Result<(), InsufficientFunds> {
        let amount = i64::from(amount);
        if self.balance() < amount {
            return Err(InsufficientFunds);
        }
        *self.balance.lock().unwrap() -= amount;
        Ok(())
    }

    /// Moves money to `payee` in one step, so that nobody sees it in both accounts or in neither.
    pub fn transfer(&self, payee: &Account, amount: u32) -> Result<(), InsufficientFunds> {
        if ptr::eq(self, payee) {
            return Ok(());
        }
        let amount = i64::from(amount);
        let mut from = self.balance.lock().unwrap();
        let mut to = payee.balance.lock().unwrap();
        if *from < amount {
            return Err(InsufficientFunds);
        }
        *from -= amount;
        *to += amount;
        Ok(())
    }
}

/// The account holds less than was asked for.
#[derive(Debug, PartialEq, Eq)]
pub struct InsufficientFunds;

impl fmt::Display for InsufficientFunds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("insufficient funds")
    }
}

impl error::Error for InsufficientFunds {}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    /// Lets Alice and Bob act at the same time, and returns what each got.
    fn at_once<T: Send>(
        alice: impl FnOnce() -> T + Send,
        bob: impl FnOnce() -> T + Send,
    ) -> [T; 2] {
        let named = |name: &str| thread::Builder::new().name(name.into());
        thread::scope(|scope| {
            let alice = named("alice").spawn_scoped(scope, alice).unwrap();
            let bob = named("bob").spawn_scoped(scope, bob).unwrap();
            [alice.join().unwrap(), bob.join().unwrap()]
        })
    }

    #[test]
    fn deposits_add_up() {
        let account = Account::new(0);
        at_once(|| account.deposit(30), || account.deposit(12));
        assert_eq!(account.balance(), 42);
    }

    #[test]
    fn joint_account_is_never_overdrawn() {
        let account = Account::new(100);
        let withdrawals = at_once(|| account.withdraw(70), || account.withdraw(70));
        let balance = account.balance();
        assert!(balance >= 0, "overdrawn: the balance is {balance}");
        assert!(withdrawals.contains(&Err(InsufficientFunds)));
    }

    #[test]
    fn friends_can_pay_each_other() {
        let (alice, bob) = (Account::new(100), Account::new(100));
        let payments = at_once(|| alice.transfer(&bob, 30), || bob.transfer(&alice, 10));
        assert_eq!(payments, [Ok(()), Ok(())]);
        assert_eq!((alice.balance(), bob.balance()), (80, 120));
    }
}
