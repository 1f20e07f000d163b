//! The records that were added by hand. Nothing else in the cluster has them, so each replica remembers those
//! of the last `dnsrecords` that it could read.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tailspan_formats::records::Records;
use tailspan_proto::{DnsRecords, Kinded};

#[derive(Debug, Default)]
pub struct LastGood(Mutex<Seen>);

#[derive(Debug, Default)]
struct Seen {
    resource_version: String,
    by_hand: Records,
}

impl LastGood {
    pub(crate) fn by_hand(&self) -> Records {
        self.seen().by_hand.clone()
    }

    pub(crate) fn is_of(&self, records: &DnsRecords) -> bool {
        self.seen().resource_version == records.meta().resource_version
    }

    pub(crate) fn remember(&self, records: &DnsRecords, by_hand: Records) {
        *self.seen() = Seen { resource_version: records.meta().resource_version.clone(), by_hand };
    }

    pub(crate) fn forget(&self) {
        *self.seen() = Seen::default();
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
