//! Which fields a release knows, so that a consumer can tell a watcher that lacks one.

mod descriptors;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::ensure;
use prost::Message as _;
use tailspan_proto::{Hello, Kind};

use self::descriptors::{DescriptorProto, FieldDescriptorProto, FileDescriptorSet};

static MESSAGES: LazyLock<Vec<DescriptorProto>> = LazyLock::new(|| {
    let files = FileDescriptorSet::decode(tailspan_proto::DESCRIPTORS).unwrap_or_default().file;
    files.into_iter().flat_map(|file| file.message_type).collect()
});

/// Every `Message.field` that an object of one of `kinds` can hold in this release.
pub fn fields(kinds: &[Kind]) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    let mut pending: Vec<_> = kinds.iter().filter_map(|kind| message(kind.name())).collect();
    while let Some(holder) = pending.pop() {
        for field in &holder.field {
            if fields.insert(format!("{}.{}", holder.name, field.name)) {
                pending.extend(value_message(holder, field));
            }
        }
    }
    fields
}

/// The message that a field holds, alone, in a list or as a map's value.
fn value_message(holder: &DescriptorProto, field: &FieldDescriptorProto) -> Option<&'static DescriptorProto> {
    let name = field.type_name.rsplit('.').next()?;
    // Our only nested messages are the entries that stand for maps: a key, then a value.
    match holder.nested_type.iter().find(|entry| entry.name == name) {
        Some(entry) => value_message(entry, entry.field.last()?),
        None => message(name),
    }
}

fn message(name: &str) -> Option<&'static DescriptorProto> {
    MESSAGES.iter().find(|message| message.name == name)
}

/// Fails unless the watcher sends all that this release knows of `kinds`. On the wire, what it lacked would
/// look just like something that the user had removed.
pub(super) fn check(hello: &Hello, kinds: &[Kind]) -> anyhow::Result<()> {
    let is_served = |kind: &&Kind| hello.kinds().any(|served| served == **kind);
    let mut lacking: Vec<_> =
        kinds.iter().filter(|kind| !is_served(kind)).map(|kind| kind.name().to_owned()).collect();
    if lacking.is_empty() {
        lacking.extend(fields(kinds).into_iter().filter(|field| !hello.fields.contains(field)));
    }
    ensure!(lacking.is_empty(), "watcher {} does not send {}; upgrade it", hello.version, lacking.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hello(kinds: &[Kind]) -> Hello {
        let fields = fields(kinds).into_iter().collect();
        let kinds = kinds.iter().map(|kind| (*kind).into()).collect();
        Hello { version: "0.0.1".into(), kinds, fields, ..Hello::default() }
    }

    #[test]
    fn a_kind_has_the_fields_of_its_parts_and_of_its_maps_values() {
        let fields = fields(&[Kind::ProxySecret]);
        assert!(
            ["ProxySecret.device_id", "Meta.uid", "ConfigFile.json"]
                .iter()
                .all(|field| fields.contains(*field))
        );
        assert!(!fields.contains("Pod.ips"));
        assert!(Kind::ALL.iter().all(|kind| super::fields(&[*kind]).contains("Meta.name")));
    }

    #[test]
    fn a_kinds_fields_do_not_depend_on_the_kinds_beside_it() {
        let one_by_one: BTreeSet<_> = Kind::ALL.iter().flat_map(|kind| fields(&[*kind])).collect();
        assert_eq!(fields(Kind::ALL), one_by_one);
    }

    #[test]
    fn a_later_watcher_will_do() {
        let mut later = hello(Kind::ALL);
        later.kinds.push(999);
        later.fields.push("Pod.added_later".into());
        assert!(check(&later, &[Kind::Pod]).is_ok());
    }

    #[test]
    fn an_earlier_watcher_will_do_only_if_it_lacks_nothing_that_we_asked_for() {
        let mut earlier = hello(&[Kind::Pod, Kind::Node]);
        earlier.fields.retain(|field| field != "Pod.ips");
        let verdict = |kind| check(&earlier, &[kind]).map_err(|error| error.to_string());
        assert_eq!(verdict(Kind::Node), Ok(()));
        assert_eq!(verdict(Kind::Pod), Err("watcher 0.0.1 does not send Pod.ips; upgrade it".into()));
        assert_eq!(verdict(Kind::Role), Err("watcher 0.0.1 does not send Role; upgrade it".into()));
    }
}
