use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tailspan");
    let descriptors = protox::compile(["tailspan/v1/watcher.proto"], ["."])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;

    fs::create_dir_all(out.join("packed"))?;
    tonic_prost_build::configure()
        .out_dir(out.join("packed"))
        .build_client(false)
        .extern_path(".tailspan.v1", "crate")
        .extern_path(".tailspan.v1.SubscribeResponse", "crate::packed_server::Response")
        .compile_fds(descriptors.clone())?;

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
