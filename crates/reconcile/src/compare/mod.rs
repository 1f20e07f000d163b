//! Says how one replica's plan differs from what another has done, field by field.

pub mod creation;
mod decode;
pub mod fields;
pub mod steps;
