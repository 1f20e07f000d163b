//! What the stand-ins and the real programs must both do. Each claim is written once and run against either.
//!
//! The real half is ignored unless asked for. See "Contract tests" in `docs/contributing/sandbox.md`.

mod api;
mod claims;
mod headscale;
mod lifetimes;
mod proxy;
mod subject;
mod userspace;

use tailspan_sandbox::Result;

use self::api::Dialect::{V1, V2};
use self::subject::{Control, Subject};

macro_rules! contract {
    ($($name:ident($dialect:expr) => $claims:path;)*) => {
        mod stand_ins {
            use super::*;
            $(
                #[tokio::test]
                async fn $name() -> Result<()> {
                    $claims(Control::stand_in($dialect).await?).await
                }
            )*
        }

        mod real_programs {
            use super::*;
            $(
                #[tokio::test]
                #[ignore = "needs TAILSPAN_TEST_REAL_BIN_DIR and a sealed network namespace"]
                async fn $name() -> Result<()> {
                    $claims(Control::real($dialect).await?).await
                }
            )*
        }
    };
}

contract! {
    v1_refuses_what_is_wrong_and_knows_what_is_gone(V1) => claims::refusals;
    v2_refuses_what_is_wrong_and_knows_what_is_gone(V2) => claims::refusals;
    v2_names_a_tokens_scopes_and_refuses_what_is_outside_them(V2) => claims::scopes;
    v1_and_its_proxies_live_through_edits_outages_and_a_rebuild(V1) => devices_and_outages;
    v2_and_its_proxies_live_through_edits(V2) => devices;
    v1_reaps_and_renames_and_its_proxies_remember_what_they_served(V1) => lifetimes_and_userspace;
    v2_reaps_and_renames(V2) => lifetimes;
}

async fn devices(control: Control) -> Result<()> {
    let subject = Subject::start(control).await?;
    claims::devices(&subject).await?;
    subject.finish().await
}

async fn lifetimes(control: Control) -> Result<()> {
    let subject = Subject::start(control).await?;
    lifetimes::claims(&subject).await?;
    subject.finish().await
}

async fn lifetimes_and_userspace(control: Control) -> Result<()> {
    let subject = Subject::start(control).await?;
    lifetimes::claims(&subject).await?;
    userspace::claims(&subject).await?;
    subject.finish().await
}

async fn devices_and_outages(control: Control) -> Result<()> {
    let subject = Subject::start(control).await?;
    claims::devices(&subject).await?;
    claims::an_outage_at_start_looks_like_a_bad_key(&subject).await?;
    claims::an_expired_device_ends_its_proxy(&subject).await?;
    claims::a_rebuilt_server_gives_an_id_out_again(&subject).await?;
    subject.finish().await
}
