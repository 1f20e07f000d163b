//! What the steps of an observer's plan would change, by the users' objects that they are for.

use tailspan_proto::ObjectKey;

use super::fields::{self, Field};
use crate::work::Difference;
use crate::writer::api::Api;
use crate::{Controller, Plan, Step, Write};

/// For one key. A batch can differ in each of thousands of entries.
const MOST_DIFFERENCES: usize = 50;

/// A step that the owner would also take, with the same values.
pub struct Action {
    pub description: String,
    pub write: Option<Write>,
    pub is_effect: bool,
}

pub fn actions<C: Controller>(controller: &C, plan: Plan<C::Effect>) -> Vec<Action> {
    let action = |step| match step {
        Step::Write(write) => {
            Some(Action { description: write.to_string(), write: Some(write), is_effect: false })
        }
        Step::Effect(effect) => {
            let (description, write) = (controller.describe(&effect), controller.write_of(&effect));
            Some(Action { description, write, is_effect: true })
        }
        Step::Confirm { .. } | Step::Trigger(_) | Step::Event(_) => None,
    };
    plan.steps.into_iter().filter_map(action).collect()
}

impl Action {
    pub fn difference(&self, object: &ObjectKey, [field, live, planned]: Field) -> Difference {
        Difference { object: object.to_string(), action: self.description.clone(), field, live, planned }
    }

    /// The view lacks much of an object, so the one that a patch is for is read.
    async fn fields(&self, api: &Api) -> Vec<Field> {
        let Some(Write::Patch { target, patch, .. }) = &self.write else { return Vec::new() };
        let Ok(Some(live)) = api.get(target).await else { return Vec::new() };
        fields::patched(target.resource(), serde_json::to_value(live).unwrap_or_default(), patch)
    }
}

/// `served` is [`Plan::serves`]. Also returns the index of each difference's action.
pub async fn differences(
    api: &Api,
    actions: &[Action],
    subject: &ObjectKey,
    served: &[ObjectKey],
) -> Vec<(usize, Difference)> {
    let mut found = Vec::new();
    for (index, action) in actions.iter().enumerate().take(MOST_DIFFERENCES) {
        let mut fields = action.fields(api).await;
        fields.extend(fields.is_empty().then(Field::default));
        for field in fields.into_iter().take(MOST_DIFFERENCES - found.len()) {
            found.push((index, action.difference(meant_by(&field[0], served).unwrap_or(subject), field)));
        }
    }
    found
}

/// The one of a batch's objects that a field is for. A shared file keys its entries by namespace and name.
fn meant_by<'a>(field: &str, served: &'a [ObjectKey]) -> Option<&'a ObjectKey> {
    let is_named =
        |key: &&ObjectKey| field.split('.').any(|part| part == format!("{}-{}", key.namespace, key.name));
    served.iter().find(is_named).or(served.first().filter(|first| served.iter().all(|key| key == *first)))
}
