//! The time that samples may take, as a share of the time that the program runs.
//!
//! A share of the wall clock could be all that a busy machine gives the process. So only the
//! program's own processor time earns, and of that at most one core's.

use core::mem;

use crate::settings::Rate;

/// How often a site runs. Each class has its own account, so that hot code cannot use up the time
/// that rarely run code will need.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Rare,
    Hot,
}

/// For how many nanoseconds each account can save up. Rare code comes in bursts.
const SAVING: [i64; 2] = [500_000_000, 20_000_000];

/// A program that mostly waits still earns for this part of the time that passes.
const IDLE_PARTS: u64 = 10;

/// A moment, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Moment {
    pub wall: u64,
    /// For how long the process's threads have run, in the sampler too.
    pub processor: u64,
}

/// Two accounts of nanoseconds. Either may be in debt, since a cost is known only afterwards.
pub struct Budget {
    rate: Rate,
    credit: [i64; 2],
    earned_until: Moment,
    /// The processor time that has been spent on samples since `earned_until`.
    spent: u64,
}

impl Budget {
    /// Both accounts start full.
    pub fn new(rate: Rate, now: Moment) -> Self {
        let mut new = Self { rate, credit: [0; 2], earned_until: now, spent: 0 };
        new.credit = [new.limit(Class::Rare), new.limit(Class::Hot)];
        new
    }

    /// Gives each account half of the income. What the rare one has no room for goes to the other.
    /// Returns the income.
    pub fn earn(&mut self, now: Moment) -> u64 {
        let then = mem::replace(&mut self.earned_until, now);
        let elapsed = now.wall.saturating_sub(then.wall).min(10_000_000_000);
        let own = now.processor.saturating_sub(then.processor + mem::take(&mut self.spent));
        let income = self.share_of(own.clamp(elapsed / IDLE_PARTS, elapsed) as i64);
        let [rare, hot] = self.credit;
        let saved = (income / 2).min(self.limit(Class::Rare) - rare);
        self.credit = [rare + saved, (hot + income - saved).min(self.limit(Class::Hot))];
        income as u64
    }

    /// Pays for processor time.
    pub fn spend(&mut self, class: Class, nanos: u64) {
        self.spent += nanos;
        self.spend_asleep(class, nanos);
    }

    /// Pays for holding a thread up.
    pub fn spend_asleep(&mut self, class: Class, nanos: u64) {
        self.credit[class as usize] -= nanos as i64;
    }

    pub fn credit(&self, class: Class) -> i64 {
        self.credit[class as usize]
    }

    /// The most credit that the account can have.
    pub fn limit(&self, class: Class) -> i64 {
        self.share_of(SAVING[class as usize])
    }

    fn share_of(&self, nanos: i64) -> i64 {
        nanos * i64::from(self.rate.per_million) / 1_000_000
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: u64 = 1_000_000;

    fn at(milliseconds: u64, percent_of_a_core: u64) -> Moment {
        let wall = milliseconds * MILLISECOND;
        Moment { wall, processor: wall * percent_of_a_core / 100 }
    }

    /// The milliseconds that `spenders` get in ten seconds, if they take all they can.
    fn spent_by(spenders: &[Class], rate: &str, percent_of_a_core: u64) -> [u64; 2] {
        let (mut budget, mut spent) = (Budget::new(rate.parse().unwrap(), at(0, 0)), [0; 2]);
        for round in 1..=2000 {
            budget.earn(at(round * 5, percent_of_a_core));
            for &class in spenders {
                while budget.credit(class) > 0 {
                    budget.spend(class, 25_000);
                    spent[class as usize] += 25_000;
                }
            }
        }
        spent.map(|nanos| nanos / MILLISECOND)
    }

    #[test]
    fn spending_keeps_to_the_rate_of_one_core_but_for_the_first_savings() {
        assert_eq!(spent_by(&[Class::Hot], "2%", 800), [0, 200]);
        assert_eq!(spent_by(&[Class::Hot, Class::Rare], "2%", 800), [109, 100]);
    }

    #[test]
    fn an_idle_program_is_sampled_too() {
        assert_eq!(spent_by(&[Class::Hot], "2%", 0), [0, 20]);
    }

    #[test]
    fn a_program_keeps_half_of_what_a_busy_machine_gives_it() {
        let [_, spent] = spent_by(&[Class::Hot], "100%", 50);
        assert!((2400..2550).contains(&spent), "{spent} of 5000 ms");
    }

    #[test]
    fn hot_code_cannot_spend_what_is_saved_for_rare_code() {
        let mut budget = Budget::new(Rate::default(), at(0, 0));
        budget.spend(Class::Rare, budget.limit(Class::Rare) as u64);
        budget.spend_asleep(Class::Hot, 1000 * MILLISECOND);
        budget.earn(at(2000, 100));
        assert_eq!(budget.credit(Class::Rare), budget.limit(Class::Rare));
        assert!(budget.credit(Class::Hot) < 0);
    }
}
