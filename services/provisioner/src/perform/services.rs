//! Writes Tailscale Services, which nothing else does. Each write follows a read, from which `service_owners`
//! decides what may be done.

use std::collections::BTreeSet;

use tailspan_reconcile::{Failure, Writer};
use tailspan_tailnet::{Error, ErrorKind, Service, Tailnet};

use super::failure::{failure, is_lasting};
use super::operator::owner_id;
use crate::model::{
    Action, Definition, HOSTNAME_TAKEN, NOT_APPROVED, NOT_LISTED, REFUSED, Release, ServiceRequest, Settings,
};

const COMMENT: &str = "Managed from Kubernetes by Tailspan. Edits made here may be overwritten.";

impl ServiceRequest {
    fn failure(&self, action: &str, error: Error) -> Failure {
        if !error.is_name_of_a_device() {
            return failure(action)(error);
        }
        let message =
            format!("the hostname {} is in use by a device on the tailnet; choose another", self.hostname);
        Failure::rejected(HOSTNAME_TAKEN, message)
    }

    fn define(&self, live: Option<&Service>, definition: &Definition) -> Result<Service, Failure> {
        self.owner.as_listed(live).define(live, definition).map_err(|why| {
            let message =
                format!("Tailscale Service svc:{} exists and {why}; choose another hostname", self.hostname);
            Failure::rejected(REFUSED, message)
        })
    }

    async fn vet(&self, tailnet: &Tailnet) -> Result<(), Failure> {
        tailnet.services().await.map_err(failure("use Tailscale Services"))?;
        match tailnet.service(&self.hostname).await {
            Ok(live) => self.define(live.as_ref(), &Definition::default()).map(drop),
            Err(error) if error.is_name_of_a_device() => Ok(()),
            Err(error) => Err(self.failure("read the Tailscale Service", error)),
        }
    }

    async fn register(
        &self,
        definition: &Definition,
        tailnet: &Tailnet,
        writer: &Writer,
    ) -> Result<Service, Failure> {
        let read = async || {
            tailnet
                .service(&self.hostname)
                .await
                .map_err(|error| self.failure("read the Tailscale Service", error))
        };
        let live = read().await?;
        let mut wanted = self.define(live.as_ref(), definition)?;
        if live.as_ref() == Some(&wanted) {
            return Ok(wanted);
        }
        if live.is_none() {
            (wanted.name, wanted.comment) = (format!("svc:{}", self.hostname), COMMENT.to_owned());
        }
        writer.check_ownership()?;
        let written = tailnet.put_service(&self.hostname, &wanted).await;
        written.map_err(|error| self.failure("write the Tailscale Service", error))?;
        log_registration(live.as_ref(), &wanted, definition);
        let is_listed = |live: &Service| self.owner.as_listed(Some(live)).is_listed(live);
        read().await?.filter(is_listed).ok_or_else(|| {
            Failure::transient(
                "TailnetConflict",
                "another cluster changed the Tailscale Service at the same time",
            )
        })
    }

    async fn check_approval(
        &self,
        group: &str,
        devices: &BTreeSet<String>,
        needs_proof: bool,
        tailnet: &Tailnet,
    ) -> Result<(), Failure> {
        let hosts = match tailnet.service_hosts(&self.hostname).await {
            Err(error) if is_lasting(&error) && !needs_proof => None,
            result => result.map_err(failure("list the Tailscale Service's hosts"))?,
        };
        // Where the tailnet cannot say, the proxies' own word has to do.
        let Some(hosts) = hosts else { return Ok(()) };
        let service = format!("svc:{}", self.hostname);
        match devices.iter().filter_map(|id| hosts.get(id)).max() {
            Some(true) => Ok(()),
            Some(false) => Err(Failure::rejected(
                NOT_APPROVED,
                format!(
                    "the tailnet has not approved ProxyGroup {group} as a host of {service}; approve its devices in \
                     the admin console, or add the Service to autoApprovers in the policy"
                ),
            )),
            None if !needs_proof => Ok(()),
            None => Err(Failure::transient(
                NOT_LISTED,
                format!("the tailnet lists no device of ProxyGroup {group} as a host of {service}"),
            )),
        }
    }

    async fn release(
        &self,
        own_devices: &BTreeSet<String>,
        tailnet: &Tailnet,
        writer: &Writer,
    ) -> Result<(), Failure> {
        let service = format!("svc:{}", self.hostname);
        let release = match self.decide_release(own_devices, tailnet).await {
            // What cannot be checked is left as it is, and does not hold up the parent's deletion.
            Err(error) if is_lasting(&error) => {
                tracing::warn!(service, %error, "cannot read a Tailscale Service; if it exists, it stays");
                Release::Nothing
            }
            result => result.map_err(failure("read the Tailscale Service"))?,
        };
        writer.check_ownership()?;
        let result = match &release {
            Release::Nothing => return Ok(()),
            Release::Delete => tailnet.delete_service(&self.hostname).await,
            Release::Update(service) => tailnet.put_service(&self.hostname, service).await,
        };
        match result {
            Ok(()) if release == Release::Delete => {
                tracing::info!(service, reason = "its last owner gave it up", "deleted a Tailscale Service")
            }
            Ok(()) => tracing::info!(service, reason = "others still use it", "left a Tailscale Service"),
            // An update sends back the tags that another owner chose, which our credentials need not own.
            Err(error) if error.kind() == ErrorKind::RefusedTag => {
                tracing::warn!(service, %error, "cannot leave a Tailscale Service; this cluster stays among its owners");
            }
            Err(error) => return Err(failure("release the Tailscale Service")(error)),
        }
        Ok(())
    }

    async fn decide_release(
        &self,
        own_devices: &BTreeSet<String>,
        tailnet: &Tailnet,
    ) -> Result<Release, Error> {
        let Some(live) = tailnet.service(&self.hostname).await? else { return Ok(Release::Nothing) };
        let hosts = tailnet.service_hosts(&self.hostname).await?.unwrap_or_default();
        let has_other_hosts = hosts.keys().any(|id| !own_devices.contains(id));
        Ok(self.owner.as_listed(Some(&live)).leave(&live, has_other_hosts))
    }
}

fn log_registration(before: Option<&Service>, now: &Service, definition: &Definition) {
    let (service, ports, tags) = (&now.name, now.ports.join(","), now.tags.join(","));
    let Some(before) = before else {
        let reason =
            if definition.addresses.is_empty() { "new hostname" } else { "missing from the tailnet" };
        return tracing::info!(service, ports, tags, reason, "created a Tailscale Service");
    };
    let (former_ports, former_tags) = (before.ports.join(","), before.tags.join(","));
    let is_redefined = ports != former_ports || tags != former_tags;
    let reason =
        if is_redefined { "ports or tags differed" } else { "this cluster was not among its owners" };
    tracing::info!(service, ports, tags, former_ports, former_tags, reason, "changed a Tailscale Service");
}

pub async fn perform(
    mut request: ServiceRequest,
    settings: &Settings,
    tailnet: &Tailnet,
    writer: &Writer,
) -> Result<(), Failure> {
    if request.owner.id.is_empty() {
        request.owner.id = owner_id(&request.claim, &request.owner.cluster, settings, writer).await?;
    }
    let mut service = Service::default();
    match &request.action {
        Action::Vet => request.vet(tailnet).await?,
        Action::Register { definition, .. } => {
            service = request.register(definition, tailnet, writer).await?
        }
        Action::CheckApproval { group, devices, needs_proof } => {
            request.check_approval(group, devices, *needs_proof, tailnet).await?
        }
        Action::Release { own_devices } => request.release(own_devices, tailnet, writer).await?,
    }
    request.owner = request.owner.as_listed(Some(&service));
    writer.send(request.outcome(&service)).await.map(drop)
}
