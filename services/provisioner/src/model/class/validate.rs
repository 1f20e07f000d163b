//! What the API server would refuse only later, in every StatefulSet of the class.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use regex::Regex;
use tailspan_proto::Problem;
use tailspan_resources::ClassContainer;

use super::spec::Class;

const POD: &str = "spec.statefulSet.pod";
pub const PORTS: &str = "spec.staticEndpoints.nodePort.ports";
const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

macro_rules! pattern {
    ($name:ident, $pattern:expr) => {
        fn $name(text: &str) -> bool {
            static PATTERN: std::sync::LazyLock<Option<Regex>> =
                std::sync::LazyLock::new(|| Regex::new($pattern).ok());
            PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(text))
        }
    };
}

pattern!(is_label_value, r"^([a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)?$");
pattern!(is_domain, r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$");
pattern!(
    is_image,
    r"(?x)^
    (([a-zA-Z0-9][-.a-zA-Z0-9]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?/)?              # registry
    [a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*                                       # repository
    (:[_a-zA-Z0-9][-_.a-zA-Z0-9]{0,127})?                                    # tag
    (@[a-z0-9]+:[0-9a-f]{32,})?                                              # digest
    $"
);

impl Class {
    /// The problems that show in the class alone.
    pub fn problems(&self) -> Vec<Problem> {
        let (set, pod) = (self.stateful_set(), self.pod());
        let mut problems = Vec::new();
        problems.extend(labels("spec.statefulSet.labels", &set.labels));
        problems.extend(annotations("spec.statefulSet.annotations", &set.annotations));
        problems.extend(labels(&format!("{POD}.labels"), &pod.labels));
        problems.extend(annotations(&format!("{POD}.annotations"), &pod.annotations));
        problems.extend(labels(&format!("{POD}.nodeSelector"), &pod.node_selector));
        problems.extend(image("tailscaleContainer", self.container()));
        problems.extend(image("tailscaleInitContainer", self.init_container()));
        if self.init_container().debug.is_some() {
            let field = format!("{POD}.tailscaleInitContainer.debug");
            problems.push(Problem::new(
                field,
                "the init container has nothing to debug; move this to tailscaleContainer",
            ));
        }
        if let Some(monitor) = self.monitor_labels() {
            problems.extend(labels("spec.metrics.serviceMonitor.labels", monitor));
        }
        problems.extend(self.port_problems());
        problems
    }

    fn port_problems(&self) -> Vec<Problem> {
        let ranges = self.node_ports();
        let problem = |(index, range): (usize, &RangeInclusive<i64>)| {
            let message = if range.is_empty() {
                "endPort must not be below port"
            } else if *range.start() < 1 || *range.end() > 65535 {
                "ports lie between 1 and 65535"
            } else if overlap(std::slice::from_ref(range), &ranges[..index]) {
                "overlaps an earlier range; list each port once"
            } else {
                return None;
            };
            Some(Problem::new(format!("{PORTS}[{index}]"), message))
        };
        ranges.iter().enumerate().filter_map(problem).collect()
    }

    /// Variables that steer the proxy itself, and so may undo what Tailspan has set.
    pub fn proxy_variables(&self) -> Vec<&str> {
        let names = self.container().env.iter().map(|variable| variable.name.as_str());
        let others =
            ["EXPERIMENTAL_TS_CONFIGFILE_PATH", "EXPERIMENTAL_ALLOW_PROXYING_CLUSTER_TRAFFIC_VIA_INGRESS"];
        names.filter(|name| name.starts_with("TS_") || others.contains(name)).collect()
    }
}

pub fn overlap(some: &[RangeInclusive<i64>], others: &[RangeInclusive<i64>]) -> bool {
    some.iter().any(|one| others.iter().any(|other| one.start() <= other.end() && other.start() <= one.end()))
}

fn is_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    !name.is_empty()
        && is_label_value(name)
        && prefix.is_none_or(|prefix| prefix.len() <= 253 && is_domain(prefix))
}

fn bad_key(field: &str, key: &str) -> Problem {
    let form = "up to 63 letters, digits, '-', '_' or '.', after an optional prefix such as example.com/";
    Problem::new(field, format!("{key:?} is not a valid key; use {form}"))
}

fn labels(field: &str, labels: &BTreeMap<String, String>) -> Vec<Problem> {
    let keys = labels.keys().filter(|key| !is_key(key)).map(|key| bad_key(field, key));
    let values = labels.iter().filter(|(_, value)| !is_label_value(value)).map(|(key, _)| {
        let form = "up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";
        Problem::new(field, format!("the value of {key:?} must be {form}"))
    });
    keys.chain(values).collect()
}

pub fn annotations(field: &str, annotations: &BTreeMap<String, String>) -> Vec<Problem> {
    let keys =
        annotations.keys().filter(|key| !is_key(&key.to_ascii_lowercase())).map(|key| bad_key(field, key));
    let bytes: usize = annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
    keys.chain((bytes > MAX_ANNOTATION_BYTES).then(|| Problem::new(field, "must fit in 256 KiB"))).collect()
}

fn image(name: &str, container: &ClassContainer) -> Option<Problem> {
    let image = container.image.as_deref().filter(|image| !image.is_empty() && !is_image(image))?;
    let message = format!("{image:?} is not an image reference such as tailscale/tailscale:v1.102.3");
    Some(Problem::new(format!("{POD}.{name}.image"), message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn problems(spec: Value) -> String {
        Problem::join(&Class::parse(&spec.to_string()).unwrap().problems())
    }

    #[test]
    fn image_references_are_checked() {
        let digest = format!("ghcr.io/a/b@sha256:{}", "0".repeat(64));
        for good in
            ["tailscale", "tailscale/tailscale:v1.102.3", "Host:5000/a/b_c:Tag", "[::1]:5000/a", &digest]
        {
            assert!(is_image(good), "{good}");
        }
        for bad in ["Tailscale", "a b", "a:", "a/b:v1\n", "https://a/b", "{{ .Values.image }}"] {
            assert!(!is_image(bad), "{bad}");
        }
    }

    #[test]
    fn every_problem_is_named_by_its_field() {
        let pod = json!({"labels": {"a/b/c": "x"}, "annotations": {"Example.com/ok": "any thing"}, "tailscaleInitContainer": {"debug": {}}});
        let found = problems(json!({"statefulSet": {"labels": {"team": "a b"}, "pod": pod}}));
        for field in
            ["statefulSet.labels: the value of \"team\"", "pod.labels: \"a/b/c\"", "InitContainer.debug"]
        {
            assert!(found.contains(field), "{found}");
        }
        assert!(!found.contains("annotations"), "{found}");
    }

    #[test]
    fn port_ranges_must_be_ordered_possible_and_apart() {
        let check = |ports| problems(json!({"staticEndpoints": {"nodePort": {"ports": ports}}}));
        assert_eq!(check(json!([{"port": 30000, "endPort": 30001}, {"port": 30002}])), "");
        assert!(check(json!([{"port": 30001, "endPort": 30000}])).contains("below"));
        assert!(check(json!([{"port": 0}])).contains("between"));
        assert!(check(json!([{"port": 30000, "endPort": 30002}, {"port": 30002}])).contains("[1]: overlaps"));
    }
}
