//! A certificate from files, such as a mounted Secret that cert-manager renews.

use std::time::Duration;

use anyhow::Context;

use super::authority::Identity;

const POLL: Duration = Duration::from_secs(1);

pub(super) struct Supplied {
    pub(super) chain: String,
    pub(super) key: String,
}

impl Supplied {
    pub(super) async fn read(&self) -> anyhow::Result<(Identity, Duration)> {
        let chain = read(&self.chain, "TAILSPAN_TLS_CERT_FILE").await?;
        let key = read(&self.key, "TAILSPAN_TLS_KEY_FILE").await?;
        Ok((Identity { chain, key }, POLL))
    }
}

async fn read(path: &str, setting: &str) -> anyhow::Result<String> {
    let text =
        tokio::fs::read_to_string(path).await.with_context(|| format!("cannot read {path} ({setting})"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
