//! The certificates that proxies get for the tailnet's names. They are self-signed.

use std::time::Duration;

use anyhow::Result;
use base64::prelude::*;
use jiff::Timestamp;
use rcgen::{CertificateParams, KeyPair, date_time_ymd};
use serde_json::{Value, json};

use super::Tailnet;

/// That of Let's Encrypt.
pub const CERTIFICATE_LIFE: Duration = Duration::from_secs(90 * 24 * 3600);

impl Tailnet {
    /// While set, no certificate is issued, as when the authority is slow or limits requests.
    pub fn hold_certificates(&self, held: bool) {
        self.state.lock().certificates_held = held;
    }

    pub(crate) fn issues_certificates(&self) -> bool {
        let state = self.state.lock();
        !state.https_off && !state.certificates_held
    }

    /// The patch that puts a certificate into the Secret that a group's replicas share.
    pub(crate) fn certificate_patch(&self, domain: &str, ends: Timestamp) -> Result<Value> {
        let mut params = CertificateParams::new([domain.to_owned()])?;
        params.not_after = date_time_ymd(1970, 1, 1) + Duration::from_secs(ends.as_second().try_into()?);
        params.not_before = params.not_after - CERTIFICATE_LIFE;
        let key = KeyPair::generate()?;
        let (certificate, key) = (params.self_signed(&key)?.pem(), key.serialize_pem());
        // A leak may escape the line breaks, so one line of the key stands for it.
        self.state.lock().secrets.extend(key.lines().nth(2).map(str::to_owned));
        let [certificate, key] = [certificate, key].map(|pem| BASE64_STANDARD.encode(pem));
        Ok(json!({"data": {"tls.crt": certificate, "tls.key": key}}))
    }
}
