//! Publishes and serves tailnet names inside the cluster.
