//! The watcher's client, and the indexed view that it fills.
