//! Why an object does not have what it asks for.

/// What it takes for the object to become ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The object asks for something that cannot be, and has to be edited.
    Invalid,
    /// The object is valid, but somebody has to put something else right.
    Failed,
    /// It may pass by itself, and is worth an Event meanwhile.
    Pending,
    /// An ordinary wait, which gets no Event.
    Waiting,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NotReady {
    pub severity: Severity,
    /// For the Event. Each kind chooses its condition's reason by `severity`.
    pub reason: &'static str,
    pub message: String,
}

impl NotReady {
    pub fn invalid(reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Invalid, reason, message: message.into() }
    }

    pub fn failed(reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Failed, reason, message: message.into() }
    }

    pub fn pending(reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Pending, reason, message: message.into() }
    }

    pub fn waiting(message: impl Into<String>) -> Self {
        Self { severity: Severity::Waiting, reason: "Waiting", message: message.into() }
    }

    pub fn is_invalid(&self) -> bool {
        self.severity == Severity::Invalid
    }

    pub fn is_waiting(&self) -> bool {
        self.severity == Severity::Waiting
    }
}
