//! Logs, traces, metrics and the admin endpoints.
