//! The things that a plan can ask for.

use std::fmt::{self, Display};

use serde_json::Value;
use tailspan_normalize::Resource;
use tailspan_proto::{Kinded, Meta, Object, ObjectKey};

use super::not_ready::{NotReady, Severity};

/// One Kubernetes object, at the version that a plan saw.
#[derive(Clone, Debug, PartialEq)]
pub struct Ref {
    pub key: ObjectKey,
    /// Empty, like `version`, for an object that the plan did not see.
    pub uid: String,
    pub version: String,
    /// Ours to annotate, unlike what users write.
    pub is_child: bool,
}

impl Ref {
    pub fn to<T: Kinded>(object: &T) -> Self {
        Self::new(ObjectKey::of(object), object.meta())
    }

    pub fn unseen(key: ObjectKey) -> Self {
        Self::new(key, &Meta::default())
    }

    pub fn new(key: ObjectKey, meta: &Meta) -> Self {
        Self {
            key,
            uid: meta.uid.clone(),
            version: meta.resource_version.clone(),
            is_child: meta.parent.is_some(),
        }
    }

    pub fn resource(&self) -> Resource {
        // Only the unspecified kind has no resource, and no object has that kind.
        Resource::of(self.key.kind).unwrap_or(Resource::Definition)
    }
}

impl Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.key.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{separator}{}", self.resource().kind(), self.key.namespace, self.key.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Main,
    Status,
    /// A Pod's status, whose conditions are merged by type and not replaced.
    PodStatus,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    /// The writer fills in the namespace.
    Create { target: Ref, manifest: Value },
    /// A JSON merge patch. The writer adds the preconditions.
    Patch { target: Ref, part: Part, patch: Value },
    /// An object that is already gone counts as deleted.
    Delete { target: Ref, foreground: bool },
}

impl Write {
    pub fn patch(target: Ref, patch: Value) -> Self {
        Self::Patch { target, part: Part::Main, patch }
    }

    pub fn delete(target: Ref) -> Self {
        Self::Delete { target, foreground: false }
    }

    /// The same write, without the annotation that carries our trace to whatever follows from it.
    pub fn untraced(mut self) -> Self {
        let (Self::Create { target, .. } | Self::Patch { target, .. } | Self::Delete { target, .. }) =
            &mut self;
        target.is_child = false;
        self
    }

    pub fn target(&self) -> &Ref {
        match self {
            Self::Create { target, .. } | Self::Patch { target, .. } | Self::Delete { target, .. } => target,
        }
    }

    pub fn verb(&self) -> &'static str {
        match self {
            Self::Create { .. } => "create",
            Self::Patch { .. } => "patch",
            Self::Delete { .. } => "delete",
        }
    }
}

impl Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = if matches!(self, Self::Patch { part: Part::Status | Part::PodStatus, .. }) {
            "the status of "
        } else {
            ""
        };
        write!(f, "{} {part}{}", self.verb(), self.target())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub about: Ref,
    pub warning: bool,
    pub reason: String,
    pub message: String,
    /// Set if the Event says why its object is not ready.
    pub severity: Option<Severity>,
}

impl Event {
    pub fn new(about: Ref, warning: bool, reason: &str, message: impl Into<String>) -> Self {
        Self { about, warning, reason: reason.to_owned(), message: message.into(), severity: None }
    }

    pub fn not_ready<T: Kinded>(about: &T, cause: &NotReady) -> Self {
        Self { severity: Some(cause.severity), ..Self::warning(about, cause.reason, &cause.message) }
    }

    pub fn warning<T: Kinded>(about: &T, reason: &str, message: impl Into<String>) -> Self {
        Self::new(Ref::to(about), true, reason, message)
    }

    pub fn normal<T: Kinded>(about: &T, reason: &str, message: impl Into<String>) -> Self {
        Self { warning: false, ..Self::warning(about, reason, message) }
    }
}

#[derive(Debug, PartialEq)]
pub enum Step<E> {
    /// Reads an object directly, and stops the plan unless it means what the plan saw.
    Confirm {
        target: Ref,
        seen: Option<Box<Object>>,
    },
    Write(Write),
    /// A write whose timing, and so its value, differs between replicas. Shadow mode ignores it.
    Trigger(Write),
    Event(Event),
    Effect(E),
}

impl<E> Step<E> {
    /// The object that this step reads directly, if it is a confirmation.
    pub fn confirmed(&self) -> Option<&ObjectKey> {
        if let Self::Confirm { target, .. } = self { Some(&target.key) } else { None }
    }
}

impl<E: Display> Display for Step<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Confirm { target, .. } => write!(f, "confirm {target}"),
            Self::Write(write) => write.fmt(f),
            Self::Trigger(write) => write!(f, "trigger {}", write.target()),
            Self::Event(event) => write!(f, "record {} on {}", event.reason, event.about),
            Self::Effect(effect) => effect.fmt(f),
        }
    }
}
