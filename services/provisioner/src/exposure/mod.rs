//! What a parent keeps while it cannot have what it asks for.
