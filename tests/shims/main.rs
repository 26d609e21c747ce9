//! The shims, as their users meet them.
