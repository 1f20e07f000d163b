use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use prost::Message;
use prost_types::FileDescriptorSet;
use prost_types::field_descriptor_proto::Type;

/// Fields that are read alike from every kind that has them, each with its getter's type and body.
const SHARED_FIELDS: [(&str, &str, &str); 10] = [
    ("addresses", "&[LoadBalancerAddress]", "&self.addresses"),
    ("body_json", "Option<&str>", "Some(&self.body_json)"),
    ("conditions", "&[Condition]", "&self.conditions"),
    ("errors", "&[Problem]", "&self.errors"),
    ("unknown_fields", "&[Problem]", "&self.unknown_fields"),
    ("tailnet", "&str", "&self.tailnet"),
    ("warnings", "&[Problem]", "&self.warnings"),
    ("options", "Option<&ProxyOptions>", "self.options.as_ref()"),
    ("proxy_group", "Option<&str>", "Some(&*self.proxy_group).filter(|it| !it.is_empty())"),
    ("replicas", "Option<u32>", "Some(self.replicas)"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tailspan");
    let descriptors = protox::compile(["tailspan/v1/watcher.proto"], ["."])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    fs::write(out.join("kinds.rs"), list_kinds(&descriptors).ok_or("Object or ParentKind is missing")?)?;

    compile_encoded_server(descriptors.clone(), &out.join("encoded"))?;

    tonic_prost_build::configure()
        // Sorted maps keep plans, and so writes, deterministic.
        .btree_map(".")
        .type_attribute(".tailspan.v1.Parent", "#[derive(PartialOrd, Ord)]")
        .type_attribute(".tailspan.v1.PortMapping", "#[derive(PartialOrd, Ord)]")
        // Or every object would take the room of the largest kind.
        .boxed(".tailspan.v1.Object.value")
        .compile_fds(descriptors)?;
    Ok(())
}

/// The server once more, with each `Change` as bytes: on the wire, a message and its encoding are the same.
fn compile_encoded_server(mut descriptors: FileDescriptorSet, out: &Path) -> io::Result<()> {
    let mut builder = tonic_prost_build::configure().out_dir(out).build_client(false);
    for file in &mut descriptors.file {
        file.enum_type.clear();
        for message in &mut file.message_type {
            match message.name() {
                "SubscribeResponse" => {}
                "Changes" => message.field[..2].iter_mut().for_each(|field| field.set_type(Type::Bytes)),
                name => {
                    builder = builder.extern_path(format!(".tailspan.v1.{name}"), format!("crate::{name}"))
                }
            }
        }
    }
    fs::create_dir_all(out)?;
    builder.compile_fds(descriptors)
}

/// Calls the macros of `src/kinds.rs`, so that the `.proto` files hold the only list of the kinds.
fn list_kinds(descriptors: &FileDescriptorSet) -> Option<String> {
    let message =
        |name: &str| descriptors.file.iter().flat_map(|f| &f.message_type).find(|m| m.name() == name);
    let parents = descriptors.file.iter().flat_map(|f| &f.enum_type).find(|e| e.name() == "ParentKind")?;
    let getter = |(field, returned, body)| format!("fn {field}(&self) -> {returned} {{ {body} }}");
    let defaults = SHARED_FIELDS.map(|(field, returned, _)| getter((field, returned, "Default::default()")));
    let (mut kinds, mut parent_kinds) = (format!("{{ {} }}", defaults.concat()), String::new());
    for value in &message("Object")?.field {
        let kind = message(value.type_name().rsplit('.').next()?)?;
        // A Claim's `addresses` are plain text.
        let has = |name| {
            kind.field.iter().any(|it| it.name() == name && (name != "addresses" || it.type_name.is_some()))
        };
        let getters: String = SHARED_FIELDS.into_iter().filter(|(name, ..)| has(*name)).map(getter).collect();
        kinds += &format!("{} {{ {getters} }}", kind.name());
        if parents.value.iter().any(|it| it.name() == format!("PARENT_KIND_{}", value.name().to_uppercase()))
        {
            parent_kinds += &format!("{} ", kind.name());
        }
    }
    Some(format!("kinds!({kinds}); parent_kinds!({parent_kinds});"))
}
