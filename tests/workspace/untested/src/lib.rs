//! A member without tests.
