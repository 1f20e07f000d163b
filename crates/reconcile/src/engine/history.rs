//! The latest changes that this replica has finished, in a fixed amount of memory.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};

use crate::work::ChangeRecord;

const MOST_CHANGES: usize = 1024;
/// So that one object that keeps changing does not push all others out.
const MOST_OF_ONE_OBJECT: usize = 16;

#[derive(Default)]
pub struct History {
    changes: VecDeque<ChangeRecord>,
    /// The hash of each change's object, as comparing a thousand names would cost more than a plan.
    objects: VecDeque<u64>,
    hasher: RandomState,
}

impl History {
    pub fn add(&mut self, change: ChangeRecord) {
        let object = self.hasher.hash_one(&change.object);
        let mut earlier = self.objects.iter().enumerate().rev().filter(|(_, it)| **it == object);
        let surplus = earlier.nth(MOST_OF_ONE_OBJECT - 1).map(|(index, _)| index);
        if let Some(index) = surplus.or((self.changes.len() == MOST_CHANGES).then_some(0)) {
            self.changes.remove(index);
            self.objects.remove(index);
        }
        self.changes.push_back(change);
        self.objects.push_back(object);
    }

    pub fn iter(&self) -> impl Iterator<Item = &ChangeRecord> {
        self.changes.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restless_object_pushes_out_only_its_own_changes_and_the_whole_is_bounded() {
        let mut history = History::default();
        let mut add = |object: &str, errors| {
            history.add(ChangeRecord { object: object.into(), errors, ..Default::default() })
        };
        add("quiet", 0);
        (0..5000).for_each(|number| add("restless", number));
        assert_eq!(
            Vec::from_iter(history.iter().map(|it| it.errors)),
            Vec::from_iter([0].into_iter().chain(4984..5000))
        );

        (0..5000).for_each(|number| {
            history.add(ChangeRecord { object: number.to_string(), ..Default::default() })
        });
        assert_eq!(history.iter().count(), MOST_CHANGES);
    }
}
