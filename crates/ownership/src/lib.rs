//! Divides work between replicas through Leases.
