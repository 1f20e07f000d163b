//! What `cargo bench-tailspan` and the benchmarks in `benches` share.

pub mod table;
pub mod upstream;
