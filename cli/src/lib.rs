//! The tailspan command.
