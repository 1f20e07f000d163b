//! The watcher's gRPC API.
