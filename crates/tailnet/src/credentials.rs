//! Credentials on disk. They are read for each call, so they may arrive late and change at any time.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use tokio::io::AsyncReadExt;

use crate::{Error, ErrorKind, ExposeSecret, Secret};

/// Far more than any JWT.
const LARGEST_FILE: u64 = 64 * 1024;

pub(crate) struct CredentialFile {
    pub(crate) setting: &'static str,
    pub(crate) path: PathBuf,
    pub(crate) supplied: Option<Supplied>,
}

/// The contents of the files, by their names, for a caller that must not write them to a disk.
#[derive(Clone, Debug)]
pub struct Supplied {
    /// Where they came from, such as "the Secret tailscale/operator-oauth".
    origin: String,
    contents: BTreeMap<String, Secret>,
}

impl Supplied {
    pub fn new<'a>(origin: &str, files: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>) -> Self {
        let text = |bytes: &[u8]| Secret::from(&*String::from_utf8_lossy(bytes));
        let contents =
            files.into_iter().map(|(name, bytes)| (name.to_owned(), text(bytes.as_ref()))).collect();
        Self { origin: origin.to_owned(), contents }
    }

    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.contents.get(name)
    }
}

pub(crate) enum Source {
    OAuth { id: CredentialFile, secret: CredentialFile },
    WorkloadIdentity { id: String, token: CredentialFile },
    ApiKey(CredentialFile),
}

#[derive(Clone)]
pub(crate) enum Credentials {
    OAuth { id: Secret, secret: Secret },
    WorkloadIdentity { id: String, token: Secret },
    ApiKey(Secret),
}

impl Credentials {
    fn exposed(&self) -> [&str; 2] {
        match self {
            Self::OAuth { id, secret } => [id.expose_secret(), secret.expose_secret()],
            Self::WorkloadIdentity { id, token } => [id, token.expose_secret()],
            Self::ApiKey(key) => ["", key.expose_secret()],
        }
    }
}

impl PartialEq for Credentials {
    fn eq(&self, other: &Self) -> bool {
        self.exposed() == other.exposed()
    }
}

impl Source {
    pub(crate) async fn read(&self) -> Result<Credentials, Error> {
        Ok(match self {
            Self::OAuth { id, secret } => {
                Credentials::OAuth { id: id.read().await?, secret: secret.read_client_secret().await? }
            }
            Self::WorkloadIdentity { id, token } => {
                Credentials::WorkloadIdentity { id: id.clone(), token: token.read().await? }
            }
            Self::ApiKey(key) => Credentials::ApiKey(key.read().await?),
        })
    }

    /// The error for credentials that the server has turned down.
    pub(crate) fn refused(&self) -> Error {
        let message = match self {
            Self::OAuth { .. } => {
                "the tailnet refused the OAuth client; check its client_id and client_secret"
            }
            Self::WorkloadIdentity { .. } => {
                "the tailnet refused the workload identity; check its client ID, issuer, subject and audience"
            }
            Self::ApiKey(_) => "Headscale refused the API key; it may have expired",
        };
        Error::new(ErrorKind::BadCredential, message)
    }
}

/// The text of a file that is no larger than a credential can be.
pub async fn read_credential_file(path: impl AsRef<Path>) -> io::Result<String> {
    let mut text = String::new();
    let length = tokio::fs::File::open(path).await?.take(LARGEST_FILE + 1).read_to_string(&mut text).await?;
    if length as u64 > LARGEST_FILE { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(text) }
}

impl CredentialFile {
    async fn read(&self) -> Result<Secret, Error> {
        let text = self.read_text().await.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.problem("does not exist yet"),
            io::ErrorKind::InvalidData => self.problem("is not UTF-8 text"),
            io::ErrorKind::FileTooLarge => self.problem("is larger than 64 KiB"),
            kind => self.problem(&format!("cannot be read: {kind}")),
        })?;
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Err(self.problem("is empty")),
            value if value.chars().all(|c| c.is_ascii_graphic() && !matches!(c, '"' | '\'')) => {
                Ok(value.into())
            }
            _ => Err(self.problem("must hold the value alone, without quotes, spaces or further lines")),
        }
    }

    async fn read_client_secret(&self) -> Result<Secret, Error> {
        let secret = self.read().await?;
        if ["tskey-auth-", "tskey-api-"].iter().any(|prefix| secret.expose_secret().starts_with(prefix)) {
            return Err(self.problem("holds an auth key or API token, not an OAuth client's secret"));
        }
        Ok(secret)
    }

    async fn read_text(&self) -> io::Result<String> {
        match &self.supplied {
            Some(it) => Ok(it.get(&self.name()).ok_or(io::ErrorKind::NotFound)?.expose_secret().to_owned()),
            None => read_credential_file(&self.path).await,
        }
    }

    fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn problem(&self, problem: &str) -> Error {
        let message = match &self.supplied {
            Some(supplied) => format!("{} in {} {problem}", self.name(), supplied.origin),
            None => format!("the credential file {} ({}) {problem}", self.path.display(), self.setting),
        };
        Error::new(ErrorKind::BadCredential, message)
    }
}
