//! The engine, the writer and the simulation, on a paused clock and against the API server in memory.

mod canary;
mod engine;
mod replica;
mod rig;
mod selection;
mod simulation;
mod toy;
mod writer;
