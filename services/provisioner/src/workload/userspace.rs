//! What makes the Pod of a proxy in userspace mode meet the Pod Security profile `restricted`, and keeps its loopback empty.

use k8s_openapi::api::core::v1::*;
use tailspan_children::naming::insert;
use tailspan_children::parts::{mount, variable};
use tailspan_formats::egress::HEALTH_PORT;
use tailspan_proto::Kinded;
use tailspan_reconcile::{Event, NotReady};

use super::{Context, Workload};
use crate::model::{Choice, Class};

/// The image runs as root, and has no other user.
const USER: i64 = 65532;

/// Whether a parent is to run in userspace mode, unless its class rules that out.
pub fn choose<P: Kinded>(cx: &Context, parent: &P, class: &Class) -> Result<Choice, NotReady> {
    let choice = Choice::userspace(cx.settings, parent.options(), class.object.as_ref());
    class.userspace_obstacle().map_or(Ok(()), |why| choice.refuse_userspace(&why))?;
    Ok(choice)
}

/// Comes after the class, which may be shared with proxies that need privileges.
pub fn restrict(template: &mut PodTemplateSpec) {
    // The proxy passes every port that it does not serve to 127.0.0.1, where a mesh's sidecar has its admin port.
    let metadata = template.metadata.get_or_insert_default();
    insert(
        &mut metadata.labels,
        [("kuma.io/sidecar-injection", "disabled"), ("sidecar.istio.io/inject", "false")],
    );
    insert(
        &mut metadata.annotations,
        [("consul.hashicorp.com/connect-inject", "false"), ("linkerd.io/inject", "disabled")],
    );

    let pod = template.spec.get_or_insert_default();
    let security = pod.security_context.get_or_insert_default();
    security.run_as_user.take_if(|user| *user == 0);
    // A class that says only this leaves the user to the platform, as OpenShift requires.
    if security.run_as_non_root.replace(true) != Some(true) {
        security.run_as_user.get_or_insert(USER);
        security.run_as_group.get_or_insert(USER);
    }
    security.seccomp_profile.take_if(|profile| profile.type_ == "Unconfined");
    security
        .seccomp_profile
        .get_or_insert(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None });
    security.app_armor_profile.take_if(|profile| profile.type_ == "Unconfined");
    security.se_linux_options.take_if(|options| is_unconfined(options));
    security.sysctls.iter_mut().for_each(|all| all.retain(|sysctl| !sysctl.name.contains("forward")));

    let Some(container) = pod.containers.first_mut() else { return };
    let env = container.env.get_or_insert_default();
    // By default the health check listens on all addresses, and the log's settings go under a home that is not there.
    let listener = format!("$(POD_IP):{}", HEALTH_PORT);
    for default in [variable("TS_LOCAL_ADDR_PORT", &listener), variable("HOME", "/tmp")] {
        if env.iter().all(|variable| variable.name != default.name) {
            env.push(default);
        }
    }
    let security = container.security_context.get_or_insert_default();
    (security.privileged, security.run_as_non_root) = (None, None);
    security.allow_privilege_escalation = Some(false);
    security.capabilities = Some(Capabilities { add: None, drop: Some(vec!["ALL".into()]) });
    security.run_as_user.take_if(|user| *user == 0);
    security.seccomp_profile.take_if(|profile| profile.type_ == "Unconfined");
    security.app_armor_profile.take_if(|profile| profile.type_ == "Unconfined");
    security.se_linux_options.take_if(|options| is_unconfined(options));
    security.proc_mount = None;
    if security.read_only_root_filesystem == Some(true) {
        container.volume_mounts.get_or_insert_default().push(mount("tmp", "/tmp", None));
        let volume = Volume { name: "tmp".into(), empty_dir: Some(Default::default()), ..Default::default() };
        pod.volumes.get_or_insert_default().push(volume);
    }
}

fn is_unconfined(SELinuxOptions { user, role, type_, .. }: &SELinuxOptions) -> bool {
    user.is_some() || role.is_some() || type_.as_ref().is_some_and(|it| !it.starts_with("container_"))
}

/// For a Pod to which some webhook has added a container all the same.
pub fn exposed_sidecars<T: Kinded>(workload: &Workload, about: &T) -> Option<Event> {
    let is_reachable =
        |replica: &super::Replica| workload.is_userspace && replica.live_config().shields_up != Some(true);
    let mut pods = workload.replicas().filter(is_reachable).filter_map(|replica| replica.pod);
    let pod = pods.find(|pod| !pod.injected_containers.is_empty())?;
    let message = format!(
        "Pod {} was given the container {}, and tailnet peers can reach whatever that listens on; turn the injection off \
         with a label or an annotation in a ProxyClass",
        pod.meta().name,
        pod.injected_containers.join(", ")
    );
    Some(Event::warning(about, "SidecarExposed", message))
}
