//! Waiting for objects to reach a state.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{Json, Kube};
use crate::eventually;

impl Kube {
    /// Waits until the object exists and `accept` holds for it.
    pub async fn wait_for(&self, kind: &str, id: &str, accept: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(&format!("{kind} {id}"), async || {
            let object = self.get(kind, id).await?;
            ensure!(accept(&object), "it is {}", brief(object));
            Ok(object)
        })
        .await
    }

    /// Waits until a condition has this status (`True`, `False`, `Unknown`) or this reason. Gives the object.
    pub async fn wait_condition(&self, kind: &str, id: &str, condition: &str, wanted: &str) -> Result<Value> {
        let reached = |object: &Value| {
            let condition = object.condition(condition);
            condition["status"] == wanted || condition["reason"] == wanted
        };
        self.wait_for(kind, id, reached).await.with_context(|| format!("{condition} never became {wanted}"))
    }

    pub async fn wait_gone(&self, kind: &str, id: &str) -> Result<()> {
        eventually(&format!("{kind} {id} to go"), async || match self.find(kind, id).await? {
            Some(object) => bail!("it is {}", brief(object)),
            None => Ok(()),
        })
        .await
    }

    /// Waits until the parent has exactly one child of this kind, and gives it.
    pub async fn wait_child(&self, kind: &str, parent: &str) -> Result<Value> {
        eventually(&format!("one {kind} of {parent}"), async || {
            let mut children = self.children(kind, parent).await?;
            ensure!(children.len() == 1, "found {:?}", children.iter().map(Json::name).collect::<Vec<_>>());
            Ok(children.remove(0))
        })
        .await
    }

    /// Waits for an Event about the object whose reason is `text` or whose message contains it.
    pub async fn wait_event(&self, kind: &str, id: &str, text: &str) -> Result<Value> {
        eventually(&format!("an Event about {kind} {id} with {text:?}"), async || {
            let events = self.events(kind, id).await?;
            let found = events.iter().find(|e| e["reason"] == text || e.str_at("/message").contains(text));
            found.cloned().with_context(|| {
                let seen: Vec<_> =
                    events.iter().map(|e| (e.str_at("/reason"), e.str_at("/message"))).collect();
                format!("its Events are {seen:?}")
            })
        })
        .await
    }
}

fn brief(mut object: Value) -> Value {
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.remove("managedFields");
    }
    object
}
