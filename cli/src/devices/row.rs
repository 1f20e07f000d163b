//! One device, as it is listed.

use anstyle::Style;
use serde::{Serialize, Serializer};
use tailspan_proto::Parent;
use tailspan_tailnet::Device;

use crate::output::{BAD, CAUTION, FAINT, or_dash};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Connected,
    Offline,
    /// It is ours, and its tailnet could not be read.
    Unchecked,
    /// The tailnet no longer has it, or it has expired.
    Lost,
    /// It waits for a parent to take it up.
    Kept,
    /// The provisioner is about to delete it.
    Leaving,
    /// That of a dead predecessor.
    Orphan,
    /// That of a predecessor which has not proved dead.
    Predecessor,
    /// It has a tag of ours, and may be anybody's.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// Empty for the default one.
    pub tailnet: String,
    pub name: String,
    pub id: String,
    #[serde(skip)]
    pub machine_key: String,
    pub addresses: Vec<String>,
    pub tags: Vec<String>,
    pub state: State,
    /// It is kept, and no parent would keep it again.
    #[serde(skip)]
    pub can_be_given_up: bool,
    pub ephemeral: bool,
    #[serde(serialize_with = "by_name")]
    pub parent: Option<Parent>,
    /// `None` while it has none.
    pub pod: Option<String>,
    /// The one that holds its identity.
    pub secret: Option<String>,
    pub created: Option<String>,
    /// `None` while it is connected.
    pub last_seen: Option<String>,
    pub detail: String,
}

fn by_name<S: Serializer>(parent: &Option<Parent>, serializer: S) -> Result<S::Ok, S::Error> {
    parent.as_ref().map(Parent::to_string).serialize(serializer)
}

impl Row {
    pub const HEADER: [&str; 6] = ["NAME", "ADDRESSES", "STATE", "PARENT", "POD", "DETAIL"];

    /// Takes the tailnet's word over the cluster's.
    pub fn listed_as(self, device: &Device) -> Self {
        // Headscale may give only the first label of the name that a proxy has reported.
        let is_fuller = !device.name.contains('.') && self.name.split('.').next() == Some(device.label());
        let time = |it: jiff::Timestamp| format!("{it:.0}");
        Self {
            name: if is_fuller { self.name } else { device.name.clone() },
            id: device.id.clone(),
            machine_key: device.machine_key.clone(),
            addresses: device.addresses.clone(),
            tags: device.tags.clone(),
            ephemeral: self.ephemeral || device.is_ephemeral,
            created: device.created.map(time),
            last_seen: device.last_seen.filter(|_| !device.is_connected).map(time),
            ..self
        }
    }

    pub fn label(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn cells(&self) -> (Style, [String; 6]) {
        let (style, state) = match self.state {
            State::Connected => (Style::new(), "connected"),
            State::Offline => (CAUTION, "offline"),
            State::Unchecked => (Style::new(), "unchecked"),
            State::Lost => (BAD, "lost"),
            State::Kept => (Style::new(), "kept"),
            State::Leaving => (FAINT, "leaving"),
            State::Orphan => (CAUTION, "orphan"),
            State::Predecessor => (FAINT, "predecessor"),
            State::Unknown => (FAINT, "unknown"),
        };
        let state = format!("{state}{}", if self.ephemeral { ", ephemeral" } else { "" });
        let parent = self.parent.as_ref().map(Parent::to_string).unwrap_or_default();
        let seen = self.last_seen.as_ref().map(|time| format!("last seen {time}"));
        let details = Some(self.detail.clone()).filter(|it| !it.is_empty()).into_iter().chain(seen);
        let (addresses, detail) = (self.addresses.join(","), Vec::from_iter(details).join(", "));
        let cells =
            [&self.name, &addresses, &state, &parent, self.pod.as_deref().unwrap_or_default(), &detail];
        (style, cells.map(or_dash))
    }
}
