//! Terms and inputs as bit-vector formulas.
//!
//! Term 7 is `t7`. The input with key 7 is `i7`, and `m7` assumes that this input is small.

use std::ops::RangeInclusive;

use easy_smt::SExpr;
use racefuzz_core::plan::Pinned;
use racefuzz_core::symbolic::{Form, Operator, Term, TermId, Variable, bits};

use crate::process::SolverError;
use crate::solver::Solver;

/// How far from its plainest value an input may be and still count as small.
const SMALL: i128 = 32;

pub fn term(smt: &Solver, id: TermId) -> SExpr {
    smt.symbol('t', id.0)
}

/// That the comparison `condition` comes out as `held`.
pub fn outcome(smt: &Solver, condition: TermId, held: bool) -> SExpr {
    smt.eq(term(smt, condition), smt.binary(1, u8::from(held)))
}

/// The sort of the bit-vectors of `width` bits.
pub fn sort(smt: &Solver, width: u8) -> SExpr {
    smt.bit_vec_sort(smt.numeral(width))
}

fn constant(smt: &Solver, number: i128, width: u8) -> SExpr {
    smt.binary(width.into(), bits(number, width))
}

/// Defines those of `roots` and their parts that are not `defined` yet. Terms that are defined
/// beforehand, as variables, stand for themselves.
pub fn define(
    smt: &mut Solver,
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
        let (name, sort) = (term(smt, id), sort(smt, terms[id.index()].width));
        if let Some(lemma) = lemma(smt, terms, id) {
            // Z3 rewrites each use of a definition in its own way, after which a lemma about the
            // definition no longer applies. A declared constant is left as it is.
            smt.declare(name, sort);
            smt.assert(smt.and(smt.eq(name, body(smt, terms, id)), lemma));
        } else {
            smt.define(name, sort, body(smt, terms, id));
        }
    }
}

/// Declares an input, with its range and the assumption that it is small.
pub fn declare_input(smt: &mut Solver, variable: &Variable) {
    let Variable { key, width, ref range, .. } = *variable;
    let (input, is_small) = (smt.symbol('i', key), smt.symbol('m', key));
    let within = |range: &RangeInclusive<i128>| {
        let offset = smt.bvsub(input, constant(smt, *range.start(), width));
        smt.bvule(offset, constant(smt, range.end() - range.start(), width))
    };
    let plainest = variable.plainest();
    let small = (plainest - SMALL).max(*range.start())..=(plainest + SMALL).min(*range.end());
    let (in_range, small) = (within(range), within(&small));
    smt.declare(input, sort(smt, width));
    smt.declare(is_small, smt.bool_sort());
    smt.assert(in_range);
    smt.assert(smt.imp(is_small, small));
}

/// Values of `variables` under which all assertions and `assumed` hold. They are small where that
/// is possible, since an input may be the length of a loop.
pub fn find_inputs(
    smt: &mut Solver,
    variables: &[Variable],
    assumed: &[SExpr],
) -> Result<Option<Vec<Pinned>>, SolverError> {
    let symbols = |family| variables.iter().map(|it| smt.symbol(family, it.key)).collect();
    let [inputs, are_small]: [Vec<_>; 2] = ['i', 'm'].map(symbols);
    if smt.relax(assumed, are_small)?.is_none() {
        return Ok(None);
    }
    let pin = |(it, value): (&Variable, _)| Pinned { name: it.key, value: bits(value, it.width) };
    Ok(Some(variables.iter().zip(smt.values(&inputs)?).map(pin).collect()))
}

/// That a remainder is nearer to zero than its divisor. The solver would take seconds to work that
/// out from the bits.
fn lemma(smt: &Solver, terms: &[Term], id: TermId) -> Option<SExpr> {
    let Term { width, form: Form::Binary(Operator::Remainder { signed }, _, divisor) } =
        terms[id.index()]
    else {
        return None;
    };
    let (remainder, divisor, zero) = (term(smt, id), term(smt, divisor), constant(smt, 0, width));
    let size = |x| if signed { smt.ite(smt.bvslt(x, zero), smt.bvneg(x), x) } else { x };
    Some(smt.or(smt.eq(divisor, zero), smt.bvult(size(remainder), size(divisor))))
}

fn body(smt: &Solver, terms: &[Term], id: TermId) -> SExpr {
    let Term { width, form } = terms[id.index()];
    match form {
        Form::Constant(bits) => constant(smt, bits.into(), width),
        Form::Input(key) => smt.symbol('i', key),
        Form::Read(found) => term(smt, found),
        Form::Binary(operator, left, right) => {
            let applied = apply(smt, operator, term(smt, left), term(smt, right));
            if width == 1 { smt.ite(applied, smt.binary(1, 1), smt.binary(1, 0)) } else { applied }
        }
        Form::Resized { from, signed } => match width.checked_sub(terms[from.index()].width) {
            Some(more) => {
                let name = smt.atom(if signed { "sign_extend" } else { "zero_extend" });
                let extend = smt.list(vec![smt.atoms().und, name, smt.numeral(more)]);
                smt.list(vec![extend, term(smt, from)])
            }
            None => smt.extract(i32::from(width) - 1, 0, term(smt, from)),
        },
    }
}

fn apply(smt: &Solver, operator: Operator, a: SExpr, b: SExpr) -> SExpr {
    match operator {
        Operator::Add => smt.bvadd(a, b),
        Operator::Subtract => smt.bvsub(a, b),
        Operator::Multiply => smt.bvmul(a, b),
        Operator::Divide { signed: false } => smt.bvudiv(a, b),
        Operator::Divide { signed: true } => smt.bvsdiv(a, b),
        Operator::Remainder { signed: false } => smt.bvurem(a, b),
        Operator::Remainder { signed: true } => smt.bvsrem(a, b),
        Operator::And => smt.bvand(a, b),
        Operator::Or => smt.bvor(a, b),
        Operator::Xor => smt.bvxor(a, b),
        Operator::ShiftLeft => smt.bvshl(a, b),
        Operator::ShiftRight { signed: false } => smt.bvlshr(a, b),
        Operator::ShiftRight { signed: true } => smt.bvashr(a, b),
        Operator::Equal => smt.eq(a, b),
        Operator::Less { signed: false } => smt.bvult(a, b),
        Operator::Less { signed: true } => smt.bvslt(a, b),
    }
}
