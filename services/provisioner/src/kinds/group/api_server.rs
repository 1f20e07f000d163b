//! Groups of type kube-apiserver, whose proxies serve the Kubernetes API behind a Tailscale Service of their own.

use tailspan_formats::api_server::service_in;
use tailspan_proto::{Claim, Condition, Kinded, ProxyGroup, ServiceAccount};
use tailspan_reconcile::{Fault, NotReady, Scope, condition};
use tailspan_resources::{ClassContainer, names};

use crate::model::{Class, Plan, is_defined, is_registered};
use crate::programs::K8sProxy;
use crate::tailnet_service::certificate::is_issued;
use crate::tailnet_service::{Content, Hosts, Registration, claim, release};
use crate::workload::Context;

const NO_BACKENDS: &str = "KubeAPIServerProxyNoBackends";

/// The URL once it is served. `Ok(None)` while it is too early to say.
pub type Outcome = Result<Option<String>, NotReady>;

pub fn check_account(scope: &Scope, group: &ProxyGroup) -> Result<(), String> {
    if group.impersonates && scope.child::<ServiceAccount>(names::AUTH_PROXY_ACCOUNT).is_none() {
        return Err(format!(
            "spec.kubeAPIServer.mode: auth needs ServiceAccount {}/{}; set the chart's apiServerProxyConfig.allowImpersonation \
             to \"true\", or use noauth",
            scope.namespace(),
            names::AUTH_PROXY_ACCOUNT
        ));
    }
    Ok(())
}

pub fn check(scope: &Scope, group: &ProxyGroup, class: &Class) -> Result<(), String> {
    check_account(scope, group)?;
    if *class.init_container() != ClassContainer::default() {
        return Err("the ProxyClass sets tailscaleInitContainer, which an API server proxy does not have; use another class".to_owned());
    }
    Ok(())
}

fn own_claim<'a>(cx: &Context<'a>, group: &ProxyGroup) -> Option<&'a Claim> {
    let claim = claim::find(cx.scope, &group.api_hostname, cx.tailnet.name());
    claim.filter(|claim| claim.meta().parent.as_ref() == Some(cx.parent) && is_registered(claim))
}

/// Until the name that is asked for is ours, the proxies keep the one that they have.
pub fn program(cx: &Context, group: &ProxyGroup) -> K8sProxy {
    let (Context { scope, children, .. }, claim) = (cx, own_claim(cx, group));
    let held = || children.replicas.values().find_map(|replica| service_in(&replica.newest_file()?.json));
    let service = claim.map(|claim| claim.service.clone()).or_else(held);
    let is_told = |service: &String| {
        children.replicas.values().any(|replica| replica.live_config().advertise_services.contains(service))
    };
    let is_advertised =
        claim.is_some_and(|claim| is_issued(scope, claim)) || service.as_ref().is_some_and(is_told);
    K8sProxy { impersonates: group.impersonates, service, is_advertised }
}

/// Registers the group's own Tailscale Service.
pub fn register(cx: &Context, group: &ProxyGroup, plan: &mut Plan) -> Outcome {
    let outcome = advance(cx, group, plan);
    release::proceed(cx, plan);
    plan.add_deferred();
    match &outcome {
        Err(cause) if !cause.is_waiting() => plan.report_not_ready(group, cause),
        Err(_) | Ok(None) => plan.wait_for("the Tailscale Service"),
        Ok(Some(_)) => {}
    }
    outcome
}

fn advance(cx: &Context, group: &ProxyGroup, plan: &mut Plan) -> Outcome {
    let (meta, hostname) = (group.meta(), &group.api_hostname);
    let hosts = &Hosts::of(cx.scope, &meta.name, None);
    let domain = hosts.domain_of(hostname).ok_or_else(|| NotReady::waiting("waiting for a proxy to run"))?;
    if !meta.has_finalizer(names::API_SERVER_FINALIZER) {
        plan.set_finalizer(group, names::API_SERVER_FINALIZER, true);
        return Ok(None);
    }
    let tags = group.options.as_ref().map_or(&[][..], |options| &options.tags);
    let (content, name, tailnet) = (Content::ApiServer, &meta.name, cx.tailnet.name());
    let registration =
        Registration { cx, meta, hostname, tailnet, domain, group: name, hosts, tags, content };
    let Some(claim) = registration.claim(plan)? else { return Ok(None) };
    registration.advance(claim, plan)?;
    if !is_defined(claim) {
        return Ok(None);
    }
    registration.check_certificate(claim)?;
    match hosts.serve(&claim.service) {
        true => Ok(Some(format!("https://{}", claim.domain))),
        false => Err(NotReady::waiting(format!("waiting for a proxy to advertise {}", claim.service))),
    }
}

/// Where the proxies answer, whatever the group asks for now.
pub fn url(cx: &Context, group: &ProxyGroup, hosts: &Hosts) -> Option<String> {
    let claims = claim::held(cx);
    if !claims.iter().any(|claim| is_registered(claim)) {
        // What the Tailscale operator published stays while we take over.
        let status: serde_json::Value = serde_json::from_str(&group.status_json).ok()?;
        return status["url"].as_str().map(str::to_owned);
    }
    let served = claims.iter().find(|claim| is_registered(claim) && hosts.may_serve(&claim.service))?;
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
        Err(cause) if cause.is_invalid() => {
            let invalid =
                condition(names::API_SERVER_VALID, false, "KubeAPIServerProxyInvalid", &cause.message);
            vec![invalid, unserved(&cause.message)]
        }
        Err(cause) => vec![valid, unserved(&cause.message)],
    }
}

/// The refusal that a failed step amounts to, if any. A name that is registered works on.
pub fn refusal(cx: &Context, group: &ProxyGroup, fault: &Fault) -> Option<NotReady> {
    let cause = claim::explain_fault(cx, &group.api_hostname, fault);
    (cause.is_invalid() && !own_claim(cx, group).is_some_and(is_defined)).then_some(cause)
}

/// For a group that is being deleted. Returns whether nothing is left.
pub fn withdraw(cx: &Context, group: &ProxyGroup, plan: &mut Plan) -> bool {
    if !group.meta().has_finalizer(names::API_SERVER_FINALIZER) {
        return release::all(cx, plan);
    }
    if release::recover(cx, &group.api_hostname, Some(&group.meta().name), plan) && release::all(cx, plan) {
        plan.set_finalizer(group, names::API_SERVER_FINALIZER, false);
    }
    false
}
