//! Turns Kubernetes objects into the stream's messages.
