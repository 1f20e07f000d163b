//! The objects of one Pod of a workload, and what they say about its device.

use tailspan_formats::tailnet_status::Loss;
use tailspan_formats::tailscaled;
use tailspan_proto::{ConfigFile, Kinded, Pod, ProxySecret};
use tailspan_resources::policy::can_serve;

use crate::model::{Identity, RETIRED, Record};

/// A Pod's label that says from which template it was made.
pub const REVISION: &str = "controller-revision-hash";

/// A standalone proxy keeps its config and its state in one Secret.
#[derive(Clone, Copy, Default)]
pub struct Replica<'a> {
    pub ordinal: u32,
    pub pod: Option<&'a Pod>,
    pub config: Option<&'a ProxySecret>,
    pub state: Option<&'a ProxySecret>,
    /// JSON of its [`Record`].
    pub record: Option<&'a str>,
    /// What the last check of the tailnet found wrong with its device.
    pub loss: Option<Loss>,
    /// Its state says which Pod wrote it. That of a recorder or a peer relay does not.
    pub names_its_pod: bool,
    /// Its Pod has the only copy of recordings, so it is never deleted to mend something.
    pub holds_recordings: bool,
}

impl<'a> Replica<'a> {
    /// Also of a device that has logged in, but whose proxy has not said so yet.
    pub fn device_id(&self) -> Option<&'a str> {
        let state = self.state?;
        [&state.device_id, &state.profile_node_id].into_iter().find(|id| !id.is_empty()).map(String::as_str)
    }

    /// The device that its state names.
    pub fn reported_device(&self) -> Option<Identity> {
        Some(Identity { id: self.device_id()?.to_owned(), machine_key: self.state?.machine_key.clone() })
    }

    pub fn record(&self) -> Option<Record> {
        serde_json::from_str(self.record?).ok()
    }

    /// Whether there is more of it than a record.
    pub fn exists(&self) -> bool {
        self.pod.is_some() || self.config.is_some() || self.state.is_some()
    }

    /// Its config Secret, unless that has its state too.
    pub fn separate_config(&self) -> Option<&'a ProxySecret> {
        self.config.filter(|config| Some(*config) != self.state)
    }

    pub fn asks_for_a_key(&self) -> bool {
        self.state.is_some_and(|state| state.failed_key_digest.is_some())
    }

    pub fn has_lost_its_device(&self) -> bool {
        matches!(self.loss, Some(Loss::Deleted | Loss::Expired))
    }

    /// Whether it carries traffic, as far as we know.
    pub fn serves(&self) -> bool {
        self.running().is_some() && self.pod.is_some_and(can_serve)
    }

    /// Its device may be gone already, so it can never be used again.
    pub fn is_retired(&self) -> bool {
        self.state.is_some_and(|state| state.meta().annotations.contains_key(RETIRED))
    }

    /// Its state, if the present Pod wrote that and has logged in.
    pub fn running(&self) -> Option<&'a ProxySecret> {
        let pod = self.pod?.meta();
        let is_present = |state: &&ProxySecret| state.pod_uid == pod.uid && state.device_fqdn.contains('.');
        self.logged_in().filter(|state| !self.names_its_pod || is_present(state))
    }

    /// Its state, if that holds a device which works as far as we know.
    pub fn logged_in(&self) -> Option<&'a ProxySecret> {
        let is_out = self.asks_for_a_key() || self.is_retired() || self.has_lost_its_device();
        self.state.filter(|state| !state.device_id.is_empty() && !is_out)
    }

    /// The config file that a proxy which starts now would choose.
    pub fn newest_file(&self) -> Option<&'a ConfigFile> {
        let files = self.config?.config_files.iter();
        files.max_by_key(|(name, _)| tailscaled::file_version(name)).map(|(_, file)| file)
    }

    pub fn holds_a_key(&self) -> bool {
        self.newest_file().is_some_and(|file| !file.auth_key_digest.is_empty())
    }

    /// Its Pod, unless that is terminating.
    pub fn live_pod(&self) -> Option<&'a Pod> {
        self.pod.filter(|pod| !pod.meta().deleting)
    }

    /// Its Pod, if a restart would cost nothing but time.
    pub fn restartable_pod(&self) -> Option<&'a Pod> {
        self.live_pod().filter(|_| !self.holds_recordings)
    }

    /// Its identity is lost, and its Pod stays all the same, for the recordings.
    pub fn is_spared_without_state(&self) -> bool {
        self.holds_recordings && self.state.is_none() && self.pod.is_some()
    }

    /// An annotation of its config Secret.
    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.config?.meta().annotations.get(key).map(String::as_str)
    }

    pub fn live_config(&self) -> tailscaled::Config {
        self.newest_file().and_then(|file| serde_json::from_str(&file.json).ok()).unwrap_or_default()
    }
}
