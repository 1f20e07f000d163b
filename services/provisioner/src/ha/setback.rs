//! Why a parent is not served, or not as it asks.

use tailspan_proto::{Kinded, ObjectKey, Parent, ProxySecret};
use tailspan_reconcile::{Fault, Scope};

use super::registry::{HOSTNAME_TAKEN, REFUSED};

pub struct Setback {
    /// For an Event. `None` for what passes by itself.
    pub reason: Option<&'static str>,
    pub message: String,
    /// The parent asks for something that cannot be.
    pub is_invalid: bool,
}

impl Setback {
    pub fn invalid(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason: Some(reason), message: message.into(), is_invalid: true }
    }

    pub fn trouble(reason: &'static str, message: impl Into<String>) -> Self {
        Self { is_invalid: false, ..Self::invalid(reason, message) }
    }

    pub fn waiting(message: impl Into<String>) -> Self {
        Self { reason: None, message: message.into(), is_invalid: false }
    }

    pub fn taken(hostname: &str, holder: &ObjectKey) -> Self {
        Self::invalid(
            HOSTNAME_TAKEN,
            format!("the hostname {hostname} is in use by {holder}; choose another"),
        )
    }

    /// The tailnet says only that a device has a name. If that is another parent's, this says whose.
    pub fn of_fault(scope: &Scope, parent: &Parent, hostname: &str, fault: &Fault) -> Self {
        let has_the_name = |state: &&ProxySecret| {
            state.device_fqdn.split_once('.').is_some_and(|(name, _)| name.eq_ignore_ascii_case(hostname))
        };
        let holder = || {
            let namesakes = scope.untracked().all::<ProxySecret>().filter(has_the_name);
            namesakes.filter_map(|state| state.meta().parent.as_ref()).find(|holder| *holder != parent)
        };
        match fault.reason {
            HOSTNAME_TAKEN => holder().map_or_else(
                || Self::invalid(HOSTNAME_TAKEN, &fault.message),
                |holder| Self::taken(hostname, &holder.key()),
            ),
            REFUSED => Self::invalid(REFUSED, &fault.message),
            reason => Self::trouble(reason, &fault.message),
        }
    }
}
