//! What `cargo bench-tailspan` and the `first_connection` benchmark share.

pub mod upstream;
