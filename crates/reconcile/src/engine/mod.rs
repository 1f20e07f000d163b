//! The loop. A change wakes keys (`state`), a due key is planned (`start`), its steps are carried out (`task`),
//! and their outcome decides when it runs next (`run`).

mod pace;
mod queue;
mod run;
mod shadow;
mod start;
pub mod state;
mod task;
mod trace;
pub mod upstream;
