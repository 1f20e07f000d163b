//! A parent named `it` in each shape that has proxies of its own, for what must hold for several of them.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use crate::parents::merged;
use crate::world::{World, custom, data, name, service};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Exposed,
    Egress,
    Ingress,
    Connector,
    EgressGroup,
    IngressGroup,
    ApiGroup,
    Outbound,
    Recorder,
    Relay,
}

impl Shape {
    pub const ALL: [Self; 10] = [
        Self::Exposed,
        Self::Egress,
        Self::Ingress,
        Self::Connector,
        Self::EgressGroup,
        Self::IngressGroup,
        Self::ApiGroup,
        Self::Outbound,
        Self::Recorder,
        Self::Relay,
    ];

    pub fn resource(self) -> Resource {
        match self {
            Self::Exposed | Self::Egress => Resource::Service,
            Self::Ingress => Resource::Ingress,
            Self::Connector => Resource::Connector,
            Self::EgressGroup | Self::IngressGroup | Self::ApiGroup | Self::Outbound => Resource::ProxyGroup,
            Self::Recorder => Resource::Recorder,
            Self::Relay => Resource::PeerRelay,
        }
    }

    pub fn namespace(self) -> &'static str {
        if self.resource().custom().is_some() { "" } else { "shop" }
    }

    /// With one device, which asks for the name `it-0`.
    pub fn manifest(self) -> Value {
        let backend = json!({"service": {"name": "backend", "port": {"number": 80}}});
        let spec = match self {
            Self::Exposed => return service("it", json!({"expose": "true", "hostname": "it-0"})),
            Self::Egress => return service("it", json!({"tailnet-ip": "100.64.0.9", "hostname": "it-0"})),
            Self::Ingress => {
                let spec = json!({"ingressClassName": "tailscale", "tls": [{"hosts": ["it-0"]}], "defaultBackend": backend});
                return merged(self.patch(json!({})), json!({"spec": spec}));
            }
            Self::Connector => json!({"exitNode": true, "hostnamePrefix": "it"}),
            Self::EgressGroup | Self::Outbound => json!({"type": "egress"}),
            Self::IngressGroup => json!({"type": "ingress"}),
            Self::ApiGroup => json!({"type": "kube-apiserver", "kubeAPIServer": {"mode": "noauth"}}),
            Self::Recorder => json!({"storage": {"s3": {"endpoint": "s3.test", "bucket": "sessions"}}}),
            Self::Relay => json!({}),
        };
        let outbound = json!({"outbound-proxy": "true", "allow-namespaces": "shop"});
        let own = self.patch(if self == Self::Outbound { outbound } else { json!({}) });
        merged(custom("it", merged(spec, json!({"replicas": 1}))), own)
    }

    /// Annotations are named without `tailspan.io/`, and null removes one.
    pub fn patch(self, annotations: Value) -> Value {
        let namespace = Some(self.namespace()).filter(|namespace| !namespace.is_empty());
        json!({"metadata": {"namespace": namespace, "name": "it", "annotations": prefixed(annotations)}})
    }

    pub fn with(self, annotations: Value) -> Value {
        merged(self.manifest(), self.patch(annotations))
    }

    /// A patch that sets what is an annotation of a Service or Ingress, and a field of the other kinds.
    fn option(self, annotation: (&str, Value), field: (&str, Value)) -> Value {
        match self.namespace() {
            "" => custom("it", json!({field.0: field.1})),
            _ => self.patch(json!({annotation.0: annotation.1})),
        }
    }

    pub fn classed(self) -> Value {
        self.option(("tailscale.com/proxy-class", json!("class")), ("proxyClass", json!("class")))
    }

    pub fn tagged(self, tag: &str) -> Value {
        self.option(("tailscale.com/tags", json!(tag)), ("tags", json!([tag])))
    }
}

fn prefixed(annotations: Value) -> Value {
    let key = |key: &String| if key.contains('/') { key.clone() } else { format!("tailspan.io/{key}") };
    annotations.as_object().unwrap().iter().map(|(name, value)| (key(name), value.clone())).collect()
}

/// The ProxyClass `class`.
pub fn class(annotations: Value, spec: Value) -> Value {
    json!({"metadata": {"name": "class", "annotations": prefixed(annotations)}, "spec": spec})
}

pub fn pod_class(pod: Value) -> Value {
    class(json!({}), json!({"statefulSet": {"pod": pod}}))
}

/// A serve config with these forwarded ports, and nothing else.
pub fn serving(ports: Value) -> Value {
    json!({"TCP": ports, "Web": {}})
}

pub fn some(text: &str) -> Option<String> {
    Some(text.to_owned())
}

impl World {
    pub fn having(shape: Shape, annotations: Value) -> Self {
        let mut world = Self::with(&Args::default());
        world.create(shape, shape.with(annotations));
        world
    }

    pub fn create(&mut self, shape: Shape, manifest: Value) {
        if shape == Shape::Ingress {
            self.cluster.apply(Resource::Service, service("backend", json!({}))).unwrap();
        }
        self.apply(shape.resource(), manifest);
    }

    pub fn annotate(&mut self, shape: Shape, annotations: Value) {
        self.apply(shape.resource(), shape.patch(annotations));
    }

    pub fn respecify(&mut self, shape: Shape, spec: Value) {
        self.apply(shape.resource(), merged(shape.patch(json!({})), json!({"spec": spec})));
    }

    #[track_caller]
    pub fn discard(&mut self, shape: Shape) {
        self.cluster.delete(shape.resource(), shape.namespace(), "it").unwrap();
        self.settle();
        assert_eq!(self.it(shape), Value::Null, "{shape:?} stays, with {:?}", self.leftovers());
    }

    /// Takes the parent away without its finalizer.
    pub fn force_out(&mut self, shape: Shape) {
        let mut gone = shape.patch(json!({}));
        gone["metadata"]["finalizers"] = Value::Null;
        gone["metadata"]["deletionTimestamp"] = json!("2020-01-01T00:00:00Z");
        self.cluster.apply(shape.resource(), gone).unwrap();
    }

    /// The parent, or null.
    pub fn it(&self, shape: Shape) -> Value {
        self.cluster.get(shape.resource(), shape.namespace(), "it").cloned().unwrap_or_default()
    }

    /// The reason and the message of its Ready condition. An Ingress has none.
    pub fn verdict(&self, shape: Shape) -> (String, String) {
        let (parent, ready) = (self.it(shape), shape.resource().managed().unwrap().ready);
        let mut conditions = parent["status"]["conditions"].as_array().into_iter().flatten();
        let found = conditions.find(|it| it["type"].as_str() == ready).unwrap_or(&Value::Null);
        ["reason", "message"].map(|field| found[field].as_str().unwrap_or_default().to_owned()).into()
    }

    /// The template of the one StatefulSet.
    pub fn only_template(&self) -> Value {
        self.only(Resource::StatefulSet)["spec"]["template"].take()
    }

    /// The name of the first replica's Pod and state Secret.
    pub fn first_replica(&self) -> String {
        format!("{}-0", name(&self.only(Resource::StatefulSet)))
    }

    /// The serve config of the one standalone proxy, or null.
    pub fn served(&self) -> Value {
        let text = data(&self.only(Resource::Secret), "serve-config");
        text.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
    }

    /// The messages of the Events with this reason.
    pub fn events(&self, reason: &str) -> String {
        let events = self.cluster.events.iter().filter(|event| event.reason == reason);
        Vec::from_iter(events.map(|event| event.message.as_str())).join("\n")
    }
}
