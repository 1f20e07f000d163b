//! Streams normalized cluster events over gRPC.
