//! Plans a key beside its owner and writes nothing. A shadow does so for every key, a canary for those that it does
//! not own, and a stable replica for those that it has yielded to a canary.

use tailspan_ownership::Shard;
use tailspan_proto::ObjectKey;
use tokio::time::Instant;

use super::comparison::{Comparison, Pending};
use super::state::{Engine, Found};
use crate::compare::creation;
use crate::compare::fields::{Field, bounded};
use crate::compare::steps::{self, Action};
use crate::planner::Role;
use crate::work::Difference;
use crate::writer::api::{Api, Track};
use crate::{Controller, Plan};

impl<C: Controller> Engine<C> {
    fn comparison(&mut self, key: &ObjectKey) -> &mut Comparison {
        self.state(key).comparison.get_or_insert_default()
    }

    pub(super) fn observe(&mut self, key: &ObjectKey, shard: Shard, mut plan: Plan<C::Effect>) {
        self.connection.metrics.count_quiet_reconcile(key.kind);
        // A periodic step is in one plan of each period, and the owner takes it at another time.
        if !plan.is_quiet() {
            match self.planner.plan(key, self.mirror.view(), |_| Role::Observer, |_| false) {
                Ok(planned) => plan = planned.plan,
                Err(why) => return self.hold_back(key, why),
            }
            self.select_needs(key);
        }
        let (is_waiting, served) = (plan.waiting.is_some(), std::mem::take(&mut plan.serves));
        let actions = steps::actions(&*self.planner.controller, plan);
        let descriptions: Vec<_> = actions.iter().map(|action| action.description.clone()).collect();
        if self.comparison(key).pending.take_if(|pending| pending.descriptions != descriptions).is_some() {
            self.last_progress = Some(Instant::now());
        }
        if actions.is_empty() {
            return self.agree(key, is_waiting);
        }
        let (subject, now, last_progress) = (self.subject(key), Instant::now(), self.last_progress);
        let comparison = self.comparison(key);
        comparison.note_work();
        let pending = comparison.pending.get_or_insert_with(|| Pending {
            since: now,
            differences: actions.iter().map(|it| it.difference(&subject, Field::default())).collect(),
            targets: actions.iter().filter_map(|it| Some(it.write.as_ref()?.target().key.clone())).collect(),
            descriptions,
            is_reported: false,
        });
        let (since, due) = (pending.since, pending.due(last_progress));
        if pending.is_reported {
            return;
        }
        if now < due {
            return self.queue.set_alarm(key, due);
        }
        pending.is_reported = true;
        let api = Api { connection: self.connection.clone(), owns: self.owns.clone(), shard };
        let key = key.clone();
        self.comparisons.spawn(async move {
            let found = steps::differences(&api, &actions, &subject, &served).await;
            found.iter().for_each(|(index, difference)| count(&api, &actions[*index], difference));
            (key, since, found.into_iter().map(|(_, difference)| difference).collect())
        });
    }

    /// Follows a plan with nothing to do.
    fn agree(&mut self, key: &ObjectKey, is_waiting: bool) {
        let (created, before) = (std::mem::take(&mut self.comparison(key).created), self.compared);
        let found = creation::compare(&self.planner, &mut self.mirror, key, &created, &mut self.compared);
        for difference in &found {
            self.log(difference);
            if self.connection.track == Track::Shadow {
                self.connection.metrics.count_difference("create", "", &bounded(&difference.field));
            }
        }
        let (is_ready, has_created) = (self.is_ready(key), self.compared != before);
        let comparison = self.comparison(key);
        comparison.made_otherwise.retain(|earlier| !found.contains(earlier));
        comparison.made_otherwise.extend(found);
        comparison.was_settled |= is_ready;
        if has_created {
            comparison.note_work();
        }
        if !is_waiting && comparison.edit_needed_work.take_if(|needed| *needed).is_some() {
            self.compared.changes += 1;
            self.connection.metrics.compared_changes.inc();
        }
        self.forget_if_unnamed(key);
    }

    pub(super) fn note_differences(&mut self, (key, since, found): Found) {
        found.iter().for_each(|difference| self.log(difference));
        let pending = self.keys.get_mut(&key).and_then(|it| it.comparison.as_mut()?.pending.as_mut());
        if let Some(pending) = pending.filter(|pending| pending.since == since) {
            pending.differences = found;
        }
    }

    fn log(&self, Difference { object, action, field, live, planned }: &Difference) {
        let message = match self.connection.track {
            Track::Shadow => "shadow difference",
            Track::Canary => "this canary would do otherwise than the owner",
            Track::Stable => "the canary has done otherwise than this replica would",
        };
        tracing::warn!(parent = object, write = action, field, live, planned, "{message}");
    }
}

fn count(api: &Api, action: &Action, difference: &Difference) {
    let write = action.write.as_ref().filter(|_| !action.is_effect);
    let (verb, resource) = write.map_or(("effect", ""), |it| (it.verb(), it.target().resource().plural()));
    if api.connection.track == Track::Shadow {
        api.connection.metrics.count_difference(verb, resource, &bounded(&difference.field));
    }
}
