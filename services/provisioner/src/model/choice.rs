//! A switch that a parent, its ProxyClass and the installation may each set. The nearest one counts.

use tailspan_proto::{ProxyClass, ProxyOptions};
use tailspan_reconcile::NotReady;
use tailspan_resources::names::USERSPACE;

use super::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub is_on: bool,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Object,
    Class,
    Setting,
}

impl Choice {
    pub fn userspace(settings: &Settings, own: Option<&ProxyOptions>, class: Option<&ProxyClass>) -> Self {
        Self::of(own.and_then(|it| it.userspace), class.and_then(|it| it.userspace), settings.userspace)
    }

    pub fn ephemeral(settings: &Settings, own: Option<&ProxyOptions>, class: Option<&ProxyClass>) -> Self {
        Self::of(own.and_then(|it| it.ephemeral), class.and_then(|it| it.ephemeral), settings.ephemeral)
    }

    fn of(own: Option<bool>, class: Option<bool>, setting: bool) -> Self {
        let (is_on, source) = match (own, class) {
            (Some(is_on), _) => (is_on, Source::Object),
            (_, Some(is_on)) => (is_on, Source::Class),
            (None, None) => (setting, Source::Setting),
        };
        Self { is_on, source }
    }

    /// Refuses userspace mode, if that is on. A Pod with privileges is not what the user has asked for.
    pub fn refuse_userspace(self, why: &str) -> Result<(), NotReady> {
        let fix = match self.source {
            Source::Object => "remove the annotation that asks for userspace mode".to_owned(),
            Source::Class => {
                "set this annotation to \"false\" here, which overrides the ProxyClass".to_owned()
            }
            Source::Setting => {
                "set this annotation to \"false\" here, which overrides proxyConfig.userspace".to_owned()
            }
        };
        match self.is_on {
            true => Err(NotReady::invalid(
                "UserspaceUnsupported",
                format!("{USERSPACE}: {why}. For a proxy with privileges, {fix}"),
            )),
            false => Ok(()),
        }
    }
}
