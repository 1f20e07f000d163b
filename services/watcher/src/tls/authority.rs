//! The authorities that watchers sign their certificates with, and when one succeeds another.
//!
//! Consumers get the bundle through a mounted file, which lags. So a successor is published when a third of
//! its predecessor's life is left, and signs nothing until half of that has passed.

use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};
use tailspan_resources::names::WATCHER;

/// Certificates start this early, for consumers whose clocks are behind.
const BACKDATING_SECONDS: u64 = 3600;

/// A certificate chain and its key, in PEM.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Identity {
    pub(super) chain: String,
    pub(super) key: String,
}

/// Times are seconds since the Unix epoch.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Authority {
    certificate: String,
    key: String,
    issued: u64,
    expires: u64,
}

/// Oldest first.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Authorities(Vec<Authority>);

impl Authorities {
    /// The authorities that have not expired, with a successor if one is due.
    pub(super) fn renewed(&self, now: u64, lifetime: Duration) -> Result<Self, rcgen::Error> {
        let mut living: Vec<_> = self.0.iter().filter(|authority| now < authority.expires).cloned().collect();
        if living.last().is_none_or(|newest| now >= newest.when_left(3)) {
            living.push(Authority::create(now, now + lifetime.as_secs())?);
        }
        Ok(Self(living))
    }

    pub(super) fn signer(&self, now: u64) -> Option<&Authority> {
        self.0.iter().find(|authority| now < authority.when_left(6)).or(self.0.last())
    }

    /// What consumers should trust, in PEM.
    pub(super) fn bundle(&self) -> String {
        self.0.iter().map(|authority| authority.certificate.as_str()).collect()
    }
}

impl Authority {
    fn create(issued: u64, expires: u64) -> Result<Self, rcgen::Error> {
        let mut params = valid_between(CertificateParams::default(), issued, expires);
        params.distinguished_name.push(DnType::CommonName, format!("Tailspan authority {issued}"));
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = KeyPair::generate()?;
        Ok(Self { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem(), issued, expires })
    }

    /// A server certificate that lasts as long as the authority.
    pub(super) fn issue(&self, names: &CertificateParams) -> Result<Identity, rcgen::Error> {
        let mut params = valid_between(names.clone(), self.issued, self.expires);
        params.distinguished_name.push(DnType::CommonName, WATCHER);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, KeyPair::from_pem(&self.key)?)?;
        let key = KeyPair::generate()?;
        Ok(Identity { chain: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
    }

    /// The time at which one in `parts` of its life is left.
    fn when_left(&self, parts: u64) -> u64 {
        self.expires - self.expires.saturating_sub(self.issued) / parts
    }
}

fn valid_between(mut params: CertificateParams, from: u64, until: u64) -> CertificateParams {
    let at = |seconds| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(seconds);
    (params.not_before, params.not_after) = (at(from.saturating_sub(BACKDATING_SECONDS)), at(until));
    params
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIFETIME: Duration = Duration::from_secs(600);

    #[test]
    fn a_consumer_whose_bundle_lags_always_trusts_the_signer() {
        let mut history = vec![Authorities::default().renewed(0, LIFETIME).unwrap()];
        for now in (10..3000).step_by(10) {
            let current = history.last().unwrap().renewed(now, LIFETIME).unwrap();
            let (signer, lagging) = (current.signer(now).unwrap(), &history[history.len().saturating_sub(9)]);
            assert!(lagging.bundle().contains(&signer.certificate) && now + 90 < signer.expires, "at {now}");
            assert!(current.0.len() <= 2);
            history.push(current);
        }
    }

    #[test]
    fn nothing_changes_until_a_successor_is_due() {
        let first = Authorities::default().renewed(0, LIFETIME).unwrap();
        assert!(first.renewed(399, LIFETIME).unwrap() == first);
        assert_eq!(first.renewed(400, LIFETIME).unwrap().0.len(), 2);
    }

    #[test]
    fn after_a_long_absence_a_new_authority_signs_at_once() {
        let renewed = Authorities::default().renewed(0, LIFETIME).unwrap().renewed(5000, LIFETIME).unwrap();
        assert_eq!((renewed.0.len(), renewed.signer(5000).unwrap().issued), (1, 5000));
    }
}
