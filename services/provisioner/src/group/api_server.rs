//! Groups of type kube-apiserver, whose proxies serve the Kubernetes API behind a Tailscale Service of their own.

use tailspan_formats::api_server::service_in;
use tailspan_proto::{Claim, Condition, Kinded, Parent, ProxyGroup, ServiceAccount};
use tailspan_reconcile::{Event, Fault, Scope, condition};
use tailspan_resources::{ClassContainer, names};

use crate::{
    Plan, Settings,
    class::Class,
    ha::{self, Content, Hosts, Offer, Setback, release},
    proxy::{Children, Purpose},
};

const NO_BACKENDS: &str = "KubeAPIServerProxyNoBackends";

/// The URL once it is served. `Ok(None)` while it is too early to say.
pub type Outcome = Result<Option<String>, Setback>;

pub fn check(scope: &Scope, group: &ProxyGroup, class: &Class) -> Result<(), String> {
    if group.impersonates && scope.child::<ServiceAccount>(names::AUTH_PROXY_ACCOUNT).is_none() {
        return Err(format!(
            "spec.kubeAPIServer.mode: auth needs ServiceAccount {}/{}; set the chart's apiServerProxyConfig.allowImpersonation \
             to \"true\", or use noauth",
            scope.namespace(),
            names::AUTH_PROXY_ACCOUNT
        ));
    }
    if *class.init_container() != ClassContainer::default() {
        return Err("the ProxyClass sets tailscaleInitContainer, which an API server proxy does not have; use another class".to_owned());
    }
    Ok(())
}

fn own_claim<'a>(scope: &Scope<'a>, group: &ProxyGroup) -> Option<&'a Claim> {
    let claim = scope.child::<Claim>(&names::claim_name(&group.api_hostname))?;
    (claim.meta().parent == Some(Parent::group(&group.meta().name)) && ha::is_registered(claim))
        .then_some(claim)
}

/// Until the name that is asked for is ours, the proxies keep the one that they have.
pub fn purpose(scope: &Scope, group: &ProxyGroup, children: &Children) -> Purpose {
    let claim = own_claim(scope, group);
    let held = || children.replicas.values().find_map(|replica| service_in(&replica.newest_file()?.json));
    let service = claim.map(|claim| claim.service.clone()).or_else(held);
    let is_told = |service: &String| {
        children.replicas.values().any(|replica| replica.live_config().advertise_services.contains(service))
    };
    let advertised =
        claim.is_some_and(|claim| ha::is_issued(scope, claim)) || service.as_ref().is_some_and(is_told);
    Purpose::ApiServer { impersonates: group.impersonates, service, advertised }
}

pub fn offer(
    settings: &Settings,
    scope: &Scope,
    group: &ProxyGroup,
    hosts: &Hosts,
    plan: &mut Plan,
) -> Outcome {
    let (parent, mut later) = (Parent::group(&group.meta().name), Plan::default());
    let outcome = advance(settings, scope, (group, &parent), hosts, plan, &mut later);
    release::proceed(settings, scope, &parent, plan, &mut later);
    plan.steps.append(&mut later.steps);
    match &outcome {
        Err(Setback { reason: Some(reason), message, .. }) => {
            plan.ensure_event(Event::warning(group, reason, message))
        }
        Err(_) | Ok(None) => plan.wait_for("the Tailscale Service"),
        Ok(Some(_)) => {}
    }
    outcome
}

fn advance(
    settings: &Settings,
    scope: &Scope,
    (group, parent): (&ProxyGroup, &Parent),
    hosts: &Hosts,
    plan: &mut Plan,
    later: &mut Plan,
) -> Outcome {
    let (meta, hostname) = (group.meta(), &group.api_hostname);
    let domain = hosts.domain_of(hostname).ok_or_else(|| Setback::waiting("waiting for a proxy to run"))?;
    if !meta.has_finalizer(names::API_SERVER_FINALIZER) {
        plan.set_finalizer(group, names::API_SERVER_FINALIZER, true);
        return Ok(None);
    }
    let tags = group.options.as_ref().map_or(&[][..], |options| &options.tags);
    let offer = Offer {
        settings,
        parent,
        meta,
        hostname,
        domain,
        group: &meta.name,
        hosts,
        tags,
        content: Content::ApiServer,
    };
    let Some(claim) = offer.claim(scope, plan)? else { return Ok(None) };
    offer.advance(scope, claim, plan, later)?;
    if !ha::is_defined(claim) {
        return Ok(None);
    }
    offer.check_certificate(scope, claim)?;
    match hosts.serve(&claim.service) {
        true => Ok(Some(format!("https://{}", claim.domain))),
        false => Err(Setback::waiting(format!("waiting for a proxy to advertise {}", claim.service))),
    }
}

/// Where the proxies answer, whatever the group asks for now.
pub fn url(scope: &Scope, group: &ProxyGroup, hosts: &Hosts) -> Option<String> {
    let claims = scope.children::<Claim>(&Parent::group(&group.meta().name));
    if !claims.iter().any(|claim| ha::is_registered(claim)) {
        // What the Tailscale operator published stays while we take over.
        let status: serde_json::Value = serde_json::from_str(&group.status_json).ok()?;
        return status["url"].as_str().map(str::to_owned);
    }
    let served = claims.iter().find(|claim| ha::is_registered(claim) && hosts.may_serve(&claim.service))?;
    Some(format!("https://{}", served.domain))
}

pub fn conditions(outcome: &Outcome) -> Vec<Condition> {
    let valid = condition(names::API_SERVER_VALID, true, names::API_SERVER_VALID, "the group is valid");
    let unserved = |message| condition(names::API_SERVER_CONFIGURED, false, NO_BACKENDS, message);
    match outcome {
        Ok(None) => Vec::new(),
        Ok(Some(url)) => {
            let message = format!("the API server is at {url}");
            vec![valid, condition(names::API_SERVER_CONFIGURED, true, names::API_SERVER_CONFIGURED, message)]
        }
        Err(Setback { is_invalid: true, message, .. }) => {
            vec![
                condition(names::API_SERVER_VALID, false, "KubeAPIServerProxyInvalid", message),
                unserved(message),
            ]
        }
        Err(Setback { message, .. }) => vec![valid, unserved(message)],
    }
}

/// The conditions that follow from a failed step. A name that is registered works on.
pub fn after_fault(scope: &Scope, group: &ProxyGroup, fault: &Fault) -> Vec<Condition> {
    let setback = Setback::of_fault(scope, &Parent::group(&group.meta().name), &group.api_hostname, fault);
    if !setback.is_invalid || own_claim(scope, group).is_some_and(ha::is_defined) {
        return Vec::new();
    }
    conditions(&Err(setback))
}

/// For a group that is being deleted. Returns whether nothing is left.
pub fn withdraw(settings: &Settings, scope: &Scope, group: &ProxyGroup, plan: &mut Plan) -> bool {
    let (meta, parent) = (group.meta(), Parent::group(&group.meta().name));
    if !meta.has_finalizer(names::API_SERVER_FINALIZER) {
        return release::all(settings, scope, &parent, plan);
    }
    if release::recover(settings, scope, &parent, &group.api_hostname, plan)
        && release::all(settings, scope, &parent, plan)
    {
        plan.set_finalizer(group, names::API_SERVER_FINALIZER, false);
    }
    false
}
