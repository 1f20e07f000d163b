use std::{
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
};

use prost::Message;
use prost_types::{FileDescriptorSet, field_descriptor_proto::Type};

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

/// The server once more, with `Changes.changes` as bytes: on the wire, a message and its encoding are the same.
fn compile_encoded_server(mut descriptors: FileDescriptorSet, out: &Path) -> io::Result<()> {
    let mut builder = tonic_prost_build::configure().out_dir(out).build_client(false);
    for file in &mut descriptors.file {
        file.enum_type.clear();
        for message in &mut file.message_type {
            match message.name() {
                "SubscribeResponse" => {}
                "Changes" => message.field[0].set_type(Type::Bytes),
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
    let kinds = &message("Object")?.field;
    let parents = descriptors.file.iter().flat_map(|f| &f.enum_type).find(|e| e.name() == "ParentKind")?;
    let list = |keep: &dyn Fn(&str, &str) -> bool| {
        let all = kinds.iter().filter_map(|kind| Some((kind.name(), kind.type_name().rsplit('.').next()?)));
        all.filter(|(field, name)| keep(field, name)).map(|(_, name)| name).collect::<Vec<_>>().join(" ")
    };
    let is_parent = |field: &str, _: &str| {
        parents.value.iter().any(|parent| parent.name() == format!("PARENT_KIND_{}", field.to_uppercase()))
    };
    let mut code = format!("kinds!({}); parent_kinds!({});", list(&|_, _| true), list(&is_parent));
    for shared in ["conditions", "errors", "options", "proxy_group", "replicas"] {
        let has_it =
            |_: &str, name: &str| message(name).is_some_and(|m| m.field.iter().any(|f| f.name() == shared));
        code += &format!("shared_field!({shared}: {});", list(&has_it));
    }
    Some(code)
}
