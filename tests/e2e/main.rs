//! End-to-end tests: one binary, to link once, with a module for each behaviour.

// Helpers in test modules may panic as tests do.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod simulation;
