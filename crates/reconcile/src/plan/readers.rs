//! Which keys have read what.

use std::collections::BTreeSet;
use std::sync::Arc;

use slab::Slab;
use tailspan_proto::{Object, ObjectKey};
use tailspan_stream::Selector;

/// Whether a change from one value to another matters to the reader.
pub(crate) type Filter = Arc<dyn Fn(&Object, &Object) -> bool + Send + Sync>;

/// Without a filter, any change matters.
pub(crate) type Read = (Selector, Option<Filter>);

/// Names one key among the readers.
#[derive(Clone, Copy)]
pub(crate) struct Ticket(usize);

struct Reader {
    key: Arc<ObjectKey>,
    /// In order of their subjects.
    reads: Box<[Read]>,
}

#[derive(Default)]
pub(crate) struct Readers {
    readers: Slab<Reader>,
    by_subject: BTreeSet<(Selector, usize)>,
}

impl Readers {
    pub fn add(&mut self, key: Arc<ObjectKey>) -> Ticket {
        Ticket(self.readers.insert(Reader { key, reads: Box::default() }))
    }

    /// A plan mostly reads what the last one did, so only the subjects that differ are filed anew.
    pub fn set_reads(&mut self, Ticket(slot): Ticket, mut reads: Vec<Read>) {
        // A read without a filter covers all others of its subject.
        reads.sort_unstable_by_key(|(subject, filter)| (*subject, filter.is_some()));
        reads.dedup_by(|(later, _), (earlier, filter)| later == earlier && filter.is_none());
        let held = &mut self.readers[slot].reads;
        only_in(held, &reads).for_each(|subject| _ = self.by_subject.remove(&(subject, slot)));
        only_in(&reads, held).for_each(|subject| _ = self.by_subject.insert((subject, slot)));
        // Shrinking the list in place would leave a gap behind it in the heap.
        *held = reads.as_slice().into();
    }

    pub fn remove(&mut self, ticket: Ticket) {
        self.set_reads(ticket, Vec::new());
        self.readers.remove(ticket.0);
    }

    /// Those to whom `change` matters. It is `None` when an object came or went, which matters to all.
    pub fn woken_by(
        &self,
        subject: Selector,
        change: Option<(&Object, &Object)>,
    ) -> impl Iterator<Item = &ObjectKey> {
        let matters =
            move |(_, filter): &Read| filter.as_ref().zip(change).is_none_or(|(f, (old, new))| f(old, new));
        let slots = self.by_subject.range((subject, 0)..=(subject, usize::MAX));
        let readers = slots.map(|(_, slot)| &self.readers[*slot]);
        readers.filter(move |it| reads_of(&it.reads, subject).any(matters)).map(|it| it.key.as_ref())
    }
}

fn reads_of(reads: &[Read], subject: Selector) -> impl Iterator<Item = &Read> {
    reads[reads.partition_point(|(it, _)| *it < subject)..].iter().take_while(move |(it, _)| *it == subject)
}

fn only_in(reads: &[Read], others: &[Read]) -> impl Iterator<Item = Selector> {
    reads.iter().map(|(subject, _)| *subject).filter(|subject| reads_of(others, *subject).next().is_none())
}
