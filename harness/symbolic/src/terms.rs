//! Terms and inputs in SMT-LIB. Term 7 is `t7`, and the input with key 7 is `i7`.

use std::fmt::{Display, Write};
use std::ops::RangeInclusive;

use racefuzz_core::plan::Pinned;
use racefuzz_core::symbolic::{Form, Operator, Term, TermId, Variable, bits};

use super::process::{Solver, SolverError};

/// How far from its plainest value an input may be and still count as modest.
const MODEST: i128 = 32;

/// `parts` under an operator that takes any number, with its neutral element for when there is none.
fn joined(operator: &str, neutral: &str, parts: impl IntoIterator<Item: Display>) -> String {
    let mut formula = format!("({operator} {neutral}");
    parts.into_iter().for_each(|part| _ = write!(formula, " {part}"));
    formula + ")"
}

pub fn all(parts: impl IntoIterator<Item: Display>) -> String {
    joined("and", "true", parts)
}

pub fn any(parts: impl IntoIterator<Item: Display>) -> String {
    joined("or", "false", parts)
}

/// That the comparison `condition` comes out as `held`.
pub fn outcome(condition: TermId, held: bool) -> String {
    format!("(= t{} #b{})", condition.0, u8::from(held))
}

fn constant(number: i128, width: u8) -> String {
    format!("(_ bv{} {width})", bits(number, width))
}

fn name(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "bvadd",
        Operator::Subtract => "bvsub",
        Operator::Multiply => "bvmul",
        Operator::Divide { signed: false } => "bvudiv",
        Operator::Divide { signed: true } => "bvsdiv",
        Operator::Remainder { signed: false } => "bvurem",
        Operator::Remainder { signed: true } => "bvsrem",
        Operator::And => "bvand",
        Operator::Or => "bvor",
        Operator::Xor => "bvxor",
        Operator::ShiftLeft => "bvshl",
        Operator::ShiftRight { signed: false } => "bvlshr",
        Operator::ShiftRight { signed: true } => "bvashr",
        Operator::Equal => "=",
        Operator::Less { signed: false } => "bvult",
        Operator::Less { signed: true } => "bvslt",
    }
}

impl Solver {
    /// Defines those of `roots` and their parts that are not `defined` yet. Terms that are defined
    /// beforehand, as variables, stand for themselves.
    pub fn define(
        &mut self,
        terms: &[Term],
        roots: impl IntoIterator<Item = TermId>,
        defined: &mut Vec<bool>,
    ) {
        defined.resize(terms.len(), false);
        let (mut wanted, mut new): (Vec<_>, _) = (roots.into_iter().collect(), Vec::new());
        while let Some(id) = wanted.pop() {
            if !std::mem::replace(&mut defined[id.index()], true) {
                wanted.extend(terms[id.index()].form.operands());
                new.push(id);
            }
        }
        new.sort_unstable();
        for id in new {
            let (width, body) = (terms[id.index()].width, body(terms, id));
            let name = format!("t{}", id.0);
            if let Some(lemma) = lemma(terms, id) {
                // Z3 rewrites each use of a definition in its own way, and the lemma fits no more.
                self.say(format_args!("(declare-const {name} (_ BitVec {width}))"));
                self.assert(format_args!("(and (= {name} {body}) {lemma})"));
            } else {
                self.say(format_args!("(define-fun {name} () (_ BitVec {width}) {body})"));
            }
        }
    }

    /// Declares an input with its range, and `m7` for that `i7` is modest.
    pub fn declare(&mut self, variable: &Variable) {
        let Variable { key, width, ref range, .. } = *variable;
        let within = |range: &RangeInclusive<i128>| {
            let (low, span) = (*range.start(), range.end() - range.start());
            format!("(bvule (bvsub i{key} {}) {})", constant(low, width), constant(span, width))
        };
        let plainest = variable.plainest();
        let modest =
            (plainest - MODEST).max(*range.start())..=(plainest + MODEST).min(*range.end());
        self.say(format_args!("(declare-const i{key} (_ BitVec {width}))"));
        self.say(format_args!("(declare-const m{key} Bool)"));
        self.assert(within(range));
        self.assert(format_args!("(=> m{key} {})", within(&modest)));
    }

    /// Those of the `wishes` that are left once all assertions and `assumed` hold with them. None
    /// if they cannot hold at all.
    pub fn grant(
        &mut self,
        assumed: &[String],
        mut wishes: Vec<String>,
    ) -> Result<Option<Vec<String>>, SolverError> {
        while !self.check(&[assumed, &wishes].concat())? {
            let before = wishes.len();
            if before > 0 {
                let culprits = self.culprits()?;
                wishes.retain(|wish| !culprits.contains(wish));
            }
            if wishes.len() == before {
                return Ok(None);
            }
        }
        Ok(Some(wishes))
    }

    /// Values of `variables` under which all assertions and `assumed` hold. They are modest where
    /// that is possible, since an input may be the length of a loop.
    pub fn find_inputs(
        &mut self,
        variables: &[Variable],
        assumed: &[String],
    ) -> Result<Option<Vec<Pinned>>, SolverError> {
        let named = |letter| variables.iter().map(move |it| format!("{letter}{}", it.key));
        if self.grant(assumed, named('m').collect())?.is_none() {
            return Ok(None);
        }
        let values = self.values(&named('i').collect::<Vec<_>>())?;
        let pin =
            |(it, value): (&Variable, _)| Pinned { name: it.key, value: bits(value, it.width) };
        Ok(Some(variables.iter().zip(values).map(pin).collect()))
    }
}

/// That a remainder is nearer to zero than its divisor. The solver would take seconds to work that
/// out from the bits.
fn lemma(terms: &[Term], id: TermId) -> Option<String> {
    let Term { width, form: Form::Binary(Operator::Remainder { signed }, _, divisor) } =
        terms[id.index()]
    else {
        return None;
    };
    let zero = constant(0, width);
    let size = |TermId(id)| match signed {
        true => format!("(ite (bvslt t{id} {zero}) (bvneg t{id}) t{id})"),
        false => format!("t{id}"),
    };
    Some(format!("(or (= t{} {zero}) (bvult {} {}))", divisor.0, size(id), size(divisor)))
}

fn body(terms: &[Term], id: TermId) -> String {
    let Term { width, form } = terms[id.index()];
    match form {
        Form::Constant(bits) => constant(bits.into(), width),
        Form::Input(key) => format!("i{key}"),
        Form::Read(found) => format!("t{}", found.0),
        Form::Binary(operator, left, right) => {
            let applied = format!("({} t{} t{})", name(operator), left.0, right.0);
            if width == 1 { format!("(ite {applied} #b1 #b0)") } else { applied }
        }
        Form::Resized { from, signed } => match width.checked_sub(terms[from.index()].width) {
            Some(more) if signed => format!("((_ sign_extend {more}) t{})", from.0),
            Some(more) => format!("((_ zero_extend {more}) t{})", from.0),
            None => format!("((_ extract {} 0) t{})", width - 1, from.0),
        },
    }
}
