//! The loop. A change wakes keys (`follow`), a due key is planned (`start`), its steps are carried out (`task`),
//! and their outcome decides when it runs next (`run`). A key that another replica owns may be planned all the
//! same, to compare (`observe`). What plans read is asked of the watcher (`select`).

mod cause;
mod change;
mod comparison;
mod first_comparison;
pub mod fitness;
mod follow;
mod history;
mod lifetime;
mod observe;
mod pace;
mod queue;
mod readiness;
mod report;
mod run;
mod select;
mod start;
pub mod state;
mod task;
pub mod upstream;
