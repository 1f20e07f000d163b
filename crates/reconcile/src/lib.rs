//! The reconcile loop and the one writer.
