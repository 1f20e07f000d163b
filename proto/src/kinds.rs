//! Ties each kind to its message, so that code can be generic over them. `build.rs` calls the macros.

use std::fmt;
use std::sync::LazyLock;

use crate::object::Value;
use crate::{
    Condition, Kind, LoadBalancerAddress, Meta, Object, ObjectName, Parent, ParentKind, Problem, ProxyOptions,
};

static NO_META: LazyLock<Meta> = LazyLock::new(Meta::default);

macro_rules! kinds {
    ({ $($defaults:tt)* } $($name:ident { $($getters:tt)* })*) => {
        /// A message that travels as one [`Kind`]. The fields that kinds share are empty where one lacks them.
        pub trait Kinded: Into<Object> + Clone + PartialEq + Send + Sync + 'static {
            const KIND: Kind;
            fn meta(&self) -> &Meta;
            fn from_object(object: &Object) -> Option<&Self>;
            $($defaults)*
        }

        $(
            impl Kinded for crate::$name {
                const KIND: Kind = Kind::$name;

                fn meta(&self) -> &Meta {
                    self.meta.as_ref().unwrap_or(&NO_META)
                }

                fn from_object(object: &Object) -> Option<&Self> {
                    if let Some(Value::$name(value)) = &object.value { Some(value) } else { None }
                }

                $($getters)*
            }

            impl From<crate::$name> for Object {
                fn from(value: crate::$name) -> Self {
                    Self { value: Some(Value::$name(Box::new(value))) }
                }
            }
        )*

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$name),*];

            /// The name of the kind's message.
            pub fn name(self) -> &'static str {
                match self {
                    $(Kind::$name => stringify!($name),)*
                    Kind::Unspecified => "Unspecified",
                }
            }
        }

        impl Object {
            /// An object of which only the metadata is known, as in a removal.
            pub fn bare(kind: Kind, meta: Meta) -> Self {
                match kind {
                    $(
                        #[allow(clippy::needless_update)]
                        Kind::$name => crate::$name { meta: Some(meta), ..Default::default() }.into(),
                    )*
                    Kind::Unspecified => Self::default(),
                }
            }

            /// `Unspecified` for a kind from a later release.
            pub fn kind(&self) -> Kind {
                match &self.value {
                    $(Some(Value::$name(_)) => Kind::$name,)*
                    None => Kind::Unspecified,
                }
            }

            pub fn meta(&self) -> &Meta {
                match &self.value {
                    $(Some(Value::$name(value)) => value.meta(),)*
                    None => &NO_META,
                }
            }

            pub fn body_json(&self) -> Option<&str> {
                match self.value.as_ref()? { $(Value::$name(it) => it.body_json(),)* }
            }

            pub fn conditions(&self) -> &[Condition] {
                match &self.value { $(Some(Value::$name(it)) => it.conditions(),)* None => &[] }
            }

            pub fn errors(&self) -> &[Problem] {
                match &self.value { $(Some(Value::$name(it)) => it.errors(),)* None => &[] }
            }

            pub fn unknown_fields(&self) -> &[Problem] {
                match &self.value { $(Some(Value::$name(it)) => it.unknown_fields(),)* None => &[] }
            }

            /// The Tailnet that it names. Empty for the default one.
            pub fn tailnet(&self) -> &str {
                match &self.value { $(Some(Value::$name(it)) => it.tailnet(),)* None => "" }
            }

            pub fn options(&self) -> Option<&ProxyOptions> {
                match self.value.as_ref()? { $(Value::$name(it) => it.options(),)* }
            }

            pub fn proxy_group(&self) -> Option<&str> {
                match self.value.as_ref()? { $(Value::$name(it) => it.proxy_group(),)* }
            }

            pub fn replicas(&self) -> Option<u32> {
                match self.value.as_ref()? { $(Value::$name(it) => it.replicas(),)* }
            }

            pub fn meta_mut(&mut self) -> Option<&mut Meta> {
                match self.value.as_mut()? {
                    $(Value::$name(value) => value.meta.as_mut(),)*
                }
            }
        }
    };
}

macro_rules! parent_kinds {
    ($($name:ident)*) => {
        impl ParentKind {
            pub const ALL: &[ParentKind] = &[$(ParentKind::$name),*];

            pub fn kind(self) -> Kind {
                match self {
                    $(ParentKind::$name => Kind::$name,)*
                    ParentKind::Unspecified => Kind::Unspecified,
                }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/kinds.rs"));

impl Object {
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(self.kind(), &self.meta().namespace, &self.meta().name)
    }

    /// Equal but for the resource version. Takes `&mut` only to compare without a copy.
    pub fn means_the_same(&mut self, other: &Object) -> bool {
        let mut version = other.meta().resource_version.clone();
        self.swap_version(&mut version);
        let same = self == other;
        self.swap_version(&mut version);
        same
    }

    fn swap_version(&mut self, version: &mut String) {
        if let Some(meta) = self.meta_mut() {
            std::mem::swap(&mut meta.resource_version, version);
        }
    }
}

/// Names one object of the stream.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectKey {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl ObjectKey {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn of<T: Kinded>(object: &T) -> Self {
        Self::new(T::KIND, &object.meta().namespace, &object.meta().name)
    }
}

impl From<ObjectName> for ObjectKey {
    fn from(name: ObjectName) -> Self {
        Self { kind: name.kind(), namespace: name.namespace, name: name.name }
    }
}

impl From<ObjectKey> for ObjectName {
    fn from(ObjectKey { kind, namespace, name }: ObjectKey) -> Self {
        Self { kind: kind.into(), namespace, name }
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind.name(), self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind.name(), self.name),
        }
    }
}

impl Parent {
    pub fn new(kind: ParentKind, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn group(name: &str) -> Self {
        Self::new(ParentKind::ProxyGroup, "", name)
    }

    /// `None` for a kind that has no children.
    pub fn from_key(key: &ObjectKey) -> Option<Self> {
        let kind = ParentKind::ALL.iter().find(|parent| parent.kind() == key.kind)?;
        Some(Self::new(*kind, &key.namespace, &key.name))
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(self.kind().kind(), &self.namespace, &self.name)
    }
}

impl fmt::Display for Parent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_parent_is_a_kind_of_the_same_name() {
        let parents = (1..).map_while(|number| ParentKind::try_from(number).ok());
        for parent in parents {
            let parent = Parent::new(parent, "shop", "web");
            assert_eq!(format!("{:?}", parent.kind()), parent.key().kind.name());
            assert_eq!(Parent::from_key(&parent.key()), Some(parent));
        }
    }

    #[test]
    fn a_shared_field_is_read_from_the_kinds_that_have_it() {
        let errors = vec![Problem::new("spec", "is wrong")];
        let group =
            Object::from(crate::ProxyGroup { replicas: 3, errors: errors.clone(), ..Default::default() });
        assert_eq!((group.replicas(), group.errors(), group.proxy_group()), (Some(3), &errors[..], None));

        let member =
            |name: &str| Object::from(crate::Ingress { proxy_group: name.into(), ..Default::default() });
        assert_eq!((member("in").proxy_group(), member("").proxy_group()), (Some("in"), None));
        assert_eq!(member("in").replicas(), None);
    }
}
