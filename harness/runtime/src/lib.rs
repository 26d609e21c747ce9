//! The library loaded into an instrumented program.
