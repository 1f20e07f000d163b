//! Which keys have read what.

use std::collections::BTreeMap;
use std::sync::Arc;

use tailspan_proto::{Object, ObjectKey};
use tailspan_stream::Selector;

/// Whether a change from one value to another matters to the reader.
pub(crate) type Filter = Arc<dyn Fn(&Object, &Object) -> bool + Send + Sync>;

/// Without a filter, any change matters.
pub(crate) type Read = (Selector, Option<Filter>);

/// Names one read among all of its subject.
pub(crate) type Ticket = (Selector, u64);

#[derive(Default)]
pub(crate) struct Readers {
    reads: BTreeMap<Ticket, (Arc<ObjectKey>, Option<Filter>)>,
    issued: u64,
}

impl Readers {
    pub fn add(&mut self, key: &Arc<ObjectKey>, mut reads: Vec<Read>) -> Box<[Ticket]> {
        // A read without a filter covers all others of its subject.
        reads.sort_by_key(|(subject, filter)| (*subject, filter.is_some()));
        reads.dedup_by(|(later, _), (earlier, filter)| later == earlier && filter.is_none());
        let mut tickets = Vec::with_capacity(reads.len());
        for (subject, filter) in reads {
            self.issued += 1;
            self.reads.insert((subject, self.issued), (key.clone(), filter));
            tickets.push((subject, self.issued));
        }
        tickets.into()
    }

    pub fn remove(&mut self, tickets: &[Ticket]) {
        for ticket in tickets {
            self.reads.remove(ticket);
        }
    }

    /// Those to whom `change` matters. It is `None` when an object came or went, which matters to all.
    pub fn woken_by(
        &self,
        subject: Selector,
        change: Option<(&Object, &Object)>,
    ) -> impl Iterator<Item = &ObjectKey> {
        let reads = self.reads.range((subject, 0)..=(subject, u64::MAX)).map(|(_, read)| read);
        reads
            .filter(move |(_, filter)| filter.as_ref().zip(change).is_none_or(|(f, (old, new))| f(old, new)))
            .map(|(key, _)| key.as_ref())
    }
}
