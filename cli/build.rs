//! Has the linker put the functions that a service runs side by side.
//!
//! Linux maps a program's code 64 KiB or more at a time. A service runs a third of its functions, but they are
//! spread so evenly that nearly all of its code would become resident.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// `link/record` writes it. A name that is missing or out of date costs memory, and does no other harm.
const FUNCTIONS: &str = "link/functions.txt";
/// The list names each by its first letter.
const SERVICES: [&str; 4] = ["watcher", "egress", "dns", "provisioner"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FUNCTIONS}");
    if env::var("PROFILE")? != "release" {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    if !linker_takes_scripts(&out)? {
        println!("cargo::warning=this linker cannot order functions, so the services will take more memory");
        return Ok(());
    }
    let functions = fs::read_to_string(FUNCTIONS)?;
    for service in SERVICES {
        let path = out.join(format!("{service}.ld"));
        fs::write(&path, script(&functions, &service[..1]))?;
        println!("cargo::rustc-link-arg-bin=tailspan-{service}=-T{}", path.display());
    }
    Ok(())
}

/// Each paragraph of the list is what one more workload needs, so it stays together.
fn script(functions: &str, letter: &str) -> String {
    let sections = |paragraph: &str| {
        let lines = paragraph.lines().filter_map(|line| line.split_once(' '));
        let names = lines.filter(|(users, _)| users.contains(letter)).map(|(_, name)| name);
        String::from_iter(names.map(|name| format!(" .text.{name}* .text.unlikely.{name}*\n")))
    };
    let groups = functions.split("\n\n").map(sections).filter(|sections| !sections.is_empty());
    let listed = String::from_iter(groups.map(|sections| format!("*({sections})\n")));
    // Our own unlisted functions are the likeliest to run: they may be newer than the list.
    format!(
        "SECTIONS {{ .text.used : {{\n{listed}*(.text.startup* .text.*tailspan_*)\n}} }} INSERT BEFORE .text;\n"
    )
}

/// LLD and GNU ld do. Others, such as mold and that of macOS, would fail the build.
fn linker_takes_scripts(out: &Path) -> Result<bool, Box<dyn Error>> {
    fs::write(out.join("probe.rs"), "fn main() {}")?;
    fs::write(out.join("probe.ld"), script("", ""))?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.arg(out.join("probe.rs")).arg("--out-dir").arg(out).args(["--target", &env::var("TARGET")?]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.arg(format!("-Clink-arg=-T{}", out.join("probe.ld").display()));
    Ok(rustc.output()?.status.success())
}
