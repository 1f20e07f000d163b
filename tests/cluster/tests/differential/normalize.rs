//! Takes out of objects what differs between any two runs, and puts the rest in a shape that compares well.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::Range;

use serde_json::{Map, Value, json};
use tailspan_sandbox::Json;

/// By kind and name.
pub type Objects = BTreeMap<String, Value>;

/// Fields whose values are drawn by chance, or count or time something.
const ARBITRARY: [&str; 5] = ["AuthKey", "authkey", "authKey", "nodePort", "tracing.k8s.io/traceparent"];
const UNORDERED: [&str; 2] = ["endpoints", "AdvertiseServices"];
/// An egress group listens on one of these for each port of a Service.
const MATCH_PORTS: Range<u64> = 10_000..11_000;
const BOOKKEEPING: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "generateName"];

pub fn all(objects: Vec<Value>, pods: &[Value]) -> Objects {
    let aliases = Aliases::of(&objects, pods);
    let named = |object: Value| {
        let name = aliases.text(&format!("{} {}", object.str_at("/kind"), object.name()));
        (name, aliases.value(essence(object)))
    };
    objects.into_iter().map(named).collect()
}

fn essence(mut object: Value) -> Value {
    for field in BOOKKEEPING {
        object["metadata"][field].take();
    }
    match object.str_at("/kind").to_owned().as_str() {
        "Secret" | "ConfigMap" => (object["data"], object["binaryData"]) = (data(&object), Value::Null),
        "Role" | "ClusterRole" => object["rules"] = rights(&object),
        "StatefulSet" | "Deployment" | "PodDisruptionBudget" | "ValidatingAdmissionPolicy" => {
            object["status"].take();
        }
        _ => {}
    }
    if let Some(conditions) = object.pointer_mut("/status/conditions") {
        let verdict = |it: &Value| json!(format!("{} {}", it.str_at("/status"), it.str_at("/reason")));
        *conditions = conditions.items_at("").iter().map(|it| (it.str_at("/type"), verdict(it))).collect();
    }
    object
}

/// Decoded. The contents of a state Secret are the proxy's own work, and those of a certificate an authority's.
fn data(object: &Value) -> Value {
    if object.data("_machinekey").is_some() {
        return json!("<state>");
    }
    let keys = ["data", "binaryData"].into_iter().filter_map(|it| object[it].as_object()).flat_map(Map::keys);
    let decoded = |key: &String| match object.data(key).unwrap_or_default() {
        text if text.starts_with("-----BEGIN") => json!("<PEM>"),
        text => serde_json::from_str(&text).unwrap_or(json!(text)),
    };
    keys.map(|key| (key, decoded(key))).collect()
}

/// The verbs for each resource or named object, however the rules group them.
fn rights(role: &Value) -> Value {
    let mut rights = BTreeMap::<String, BTreeSet<&str>>::new();
    for rule in role.items_at("/rules") {
        let words = |field| rule.items_at(field).iter().filter_map(Value::as_str);
        for resource in words("/resources") {
            let all = rule.items_at("/resourceNames").is_empty().then_some("any");
            for name in words("/resourceNames").chain(all) {
                rights.entry(format!("{resource}/{name}")).or_default().extend(words("/verbs"));
            }
        }
    }
    rights.into_iter().map(|(object, verbs)| (object, Vec::from_iter(verbs).join(" "))).collect()
}

/// The API server adds five characters for the Tailscale operator, and Tailspan adds a hash of eight.
fn is_generated(suffix: &str) -> bool {
    [5, 8].contains(&suffix.len()) && !suffix.contains('-')
}

/// Stable words for generated names, UIDs and addresses. Those of the cluster say whose they are, so a mix-up shows.
struct Aliases {
    names: Vec<(String, String)>,
    addresses: BTreeMap<String, String>,
}

impl Aliases {
    fn of(objects: &[Value], pods: &[Value]) -> Self {
        let (mut uids, mut names, mut addresses) = (Vec::new(), Vec::new(), BTreeMap::new());
        for object in objects.iter().chain(pods) {
            let (kind, name) = (object.str_at("/kind"), object.name());
            let stem = format!("ts-{}-", object.label("tailscale.com/parent-resource"));
            if kind == "Service" && name.strip_prefix(&stem).is_some_and(is_generated) {
                names.push((name.to_owned(), format!("{stem}xxxxx")));
            }
            uids.push((object.uid().to_owned(), format!("<UID of {kind} {name}>")));
            let of_pod = object.items_at("/status/podIPs").iter().map(|it| &it["ip"]);
            let own = object.items_at("/spec/clusterIPs").iter().chain(of_pod).filter_map(Value::as_str);
            addresses.extend(own.map(|ip| (ip.to_owned(), format!("{kind} {name}"))));
        }
        Self { names: [uids, names].concat(), addresses }
    }

    /// Lists of named things become maps, and nulls go.
    fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => json!(self.text(&text)),
            Value::Array(items) if !items.is_empty() && items.iter().all(|it| it["name"].is_string()) => {
                self.value(items.into_iter().map(|it| (it.str_at("/name").to_owned(), it)).collect())
            }
            Value::Array(items) => items.into_iter().map(|it| self.value(it)).collect(),
            Value::Object(fields) => {
                let field = |(key, value): (String, Value)| match ARBITRARY.contains(&key.as_str()) {
                    true => (key, json!("<any>")),
                    false if UNORDERED.contains(&key.as_str()) => (key, sorted(self.value(value))),
                    false => (self.text(&key), self.value(value)),
                };
                fields.into_iter().filter(|(_, value)| !value.is_null()).map(field).collect()
            }
            port if port.as_u64().is_some_and(|it| MATCH_PORTS.contains(&it)) => json!("<match port>"),
            other => other,
        }
    }

    fn text(&self, text: &str) -> String {
        let is_separator = |c: char| !c.is_ascii_hexdigit() && !".:".contains(c);
        let address = |piece: &str| {
            let word = piece.trim_end_matches(is_separator);
            let Ok(ip) = word.parse::<IpAddr>() else { return piece.to_owned() };
            let family = if ip.is_ipv4() { "IPv4" } else { "IPv6" };
            let owner = self.addresses.get(word).map(|it| format!(" of {it}")).unwrap_or_default();
            piece.replace(word, &format!("<{family}{owner}>"))
        };
        let text: String = text.split_inclusive(is_separator).map(address).collect();
        self.names.iter().fold(text, |text, (name, alias)| text.replace(name, alias))
    }
}

fn sorted(mut list: Value) -> Value {
    list.as_array_mut().into_iter().for_each(|items| items.sort_by_key(Value::to_string));
    list
}
