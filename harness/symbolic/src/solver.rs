//! Commands and questions for one solver.

use std::fmt::{Display, Write};
use std::ops::Deref;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Instant;

use easy_smt::{Context, ContextBuilder, SExpr};

use crate::process::{Process, Setup, SolverError};

/// A conversation with a solver, which is started by the first question.
///
/// It dereferences to the [`Context`] that builds its formulas. That context has no process of its
/// own, and a formula means nothing to any other solver.
pub struct Solver {
    pub setup: Setup,
    deadline: Option<Instant>,
    formulas: Context,
    /// The commands that go with the next question.
    unsent: String,
    /// After an error, the solver may have missed a command, and is asked nothing more.
    process: Option<Result<Process, SolverError>>,
}

impl Deref for Solver {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.formulas
    }
}

impl Solver {
    pub fn new(setup: &Setup, deadline: Option<Instant>) -> Self {
        let (setup, formulas, unsent) = (setup.clone(), no_formulas(), String::new());
        let mut solver = Self { setup, deadline, formulas, unsent, process: None };
        solver.set_option(":produce-models", true);
        solver.set_option(":produce-unsat-cores", true);
        solver
    }

    /// Frees every formula that has been built. What has been asserted stays so.
    pub fn free_formulas(&mut self) {
        self.formulas = no_formulas();
    }

    /// A constant of a numbered family, such as `o7`.
    pub fn symbol(&self, family: char, number: impl Display) -> SExpr {
        self.atom(format!("{family}{number}"))
    }

    /// The conjunction of `parts`, of which there may be none.
    pub fn all(&self, parts: impl IntoIterator<Item = SExpr>) -> SExpr {
        self.and_many([self.true_()].into_iter().chain(parts))
    }

    /// The disjunction of `parts`, of which there may be none.
    pub fn any(&self, parts: impl IntoIterator<Item = SExpr>) -> SExpr {
        self.or_many([self.false_()].into_iter().chain(parts))
    }

    /// Gives a command, which is sent with the next question.
    pub fn command(&mut self, name: &str, arguments: &[SExpr]) {
        let command = self.list([&[self.atom(name)], arguments].concat());
        _ = writeln!(self.unsent, "{}", self.formulas.display(command));
    }

    pub fn set_option(&mut self, name: &str, value: impl Display) {
        self.command("set-option", &[self.atom(name), self.atom(value.to_string())]);
    }

    pub fn declare(&mut self, name: SExpr, sort: SExpr) {
        self.command("declare-const", &[name, sort]);
    }

    pub fn define(&mut self, name: SExpr, sort: SExpr, body: SExpr) {
        self.command("define-fun", &[name, self.list(Vec::new()), sort, body]);
    }

    pub fn assert(&mut self, formula: SExpr) {
        self.command("assert", &[formula]);
    }

    /// Calls `body`, and then takes back all that it has declared and asserted.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.command("push", &[]);
        let result = body(self);
        self.command("pop", &[]);
        result
    }

    /// Whether all assertions can hold, together with the constants that are `assumed`.
    pub fn check(&mut self, assumed: &[SExpr]) -> Result<bool, SolverError> {
        let (asked, timeout) = (Instant::now(), self.setup.timeout);
        match self.ask("check-sat-assuming", &[self.list(assumed.into())])?.trim() {
            "sat" => Ok(true),
            "unsat" => Ok(false),
            "unknown" if asked.elapsed() >= timeout => Err(SolverError::TimedOut(timeout)),
            "unknown" => Err(SolverError::Unknown),
            other => Err(self.setup.bad_reply(other)),
        }
    }

    /// Checks with `hard` and `soft` assumptions, and drops the soft ones in the unsat core until
    /// the check succeeds. Gives those that are left, or none if it fails even without them.
    pub fn relax(
        &mut self,
        hard: &[SExpr],
        mut soft: Vec<SExpr>,
    ) -> Result<Option<Vec<SExpr>>, SolverError> {
        while !self.check(&[hard, &soft].concat())? {
            let before = soft.len();
            if before > 0 {
                let reply = self.ask("get-unsat-core", &[])?;
                let unsat_core: Vec<_> = atoms(self, &reply).collect();
                soft.retain(|assumption| !unsat_core.contains(assumption));
            }
            if soft.len() == before {
                return Ok(None);
            }
        }
        Ok(Some(soft))
    }

    /// After a check that succeeded, the values of `constants`. True is 1.
    pub fn values(&mut self, constants: &[SExpr]) -> Result<Vec<i128>, SolverError> {
        if constants.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self.ask("get-value", &[self.list(constants.into())])?;
        read_values(self, &reply, constants).ok_or_else(|| self.setup.bad_reply(&reply))
    }

    fn ask(&mut self, question: &str, arguments: &[SExpr]) -> Result<String, SolverError> {
        self.command(question, arguments);
        let timeout = self.setup.timeout;
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let limit = left.map_or(timeout, |left| left.min(timeout));
        let process = self.process.get_or_insert_with(|| Process::start(&self.setup));
        let process = process.as_ref().map_err(SolverError::clone)?;
        let error = match process.exchange(&std::mem::take(&mut self.unsent), limit) {
            Ok(reply) if reply.contains("(error") => self.setup.bad_reply(&reply),
            Ok(reply) => return Ok(reply),
            Err(RecvTimeoutError::Timeout) if limit < timeout => SolverError::OutOfTime,
            Err(RecvTimeoutError::Timeout) => SolverError::TimedOut(timeout),
            Err(RecvTimeoutError::Disconnected) => self.setup.broken("ended without an answer"),
        };
        self.process = Some(Err(error.clone()));
        Err(error)
    }
}

fn no_formulas() -> Context {
    ContextBuilder::new().build().expect("only starting a process can fail")
}

/// The atoms of a reply, without its brackets. `easy_smt` parses only its own process's replies.
fn atoms(smt: &Context, reply: &str) -> impl Iterator<Item = SExpr> {
    let words = reply.split(|c: char| c.is_whitespace() || c == '(' || c == ')');
    words.filter(|word| !word.is_empty()).map(|word| smt.atom(word))
}

fn read_values(smt: &Context, reply: &str, constants: &[SExpr]) -> Option<Vec<i128>> {
    let mut atoms = atoms(smt, reply);
    let value = |constant: &SExpr| {
        atoms.next().filter(|name| name == constant)?;
        match atoms.next()? {
            atom if atom == smt.true_() => Some(1),
            atom if atom == smt.false_() => Some(0),
            atom if atom == smt.atoms().minus => smt.get_i128(smt.negate(atoms.next()?)),
            number => smt.get_i128(number),
        }
    };
    constants.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_in_every_notation_or_not_at_all() {
        let smt = no_formulas();
        let names = ["a", "b", "c", "d", "e"].map(|name| smt.atom(name));
        let reply = "((a #xffffffffffffffff)\r\n (b #b101) (c (- 12)) (d 7) (e true))";
        assert_eq!(read_values(&smt, reply, &names), Some(vec![u64::MAX.into(), 5, -12, 7, 1]));
        for reply in ["((a 1))", "((b 1) (a 1))", "((a #xg) (b 1))", "((a é) (b 1))", ""] {
            assert_eq!(read_values(&smt, reply, &names[..2]), None, "{reply}");
        }
    }
}
