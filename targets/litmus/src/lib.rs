//! Programs for the exhaustive search. Those of `outcomes` and `weak` write down what each of their
//! runs has come to, and the names of the others are their verdicts.

#![cfg(test)]

mod outcomes;
mod verdicts;
mod weak;
