use std::io::Write;

use clap::Parser;

/// Inspects and explains what Tailspan manages.
#[derive(Parser)]
#[command(name = "tailspan", version)]
enum Command {
    /// Print the CustomResourceDefinitions
    Crds,
}

fn main() -> anyhow::Result<()> {
    let Command::Crds = Command::parse();
    for crd in tailspan_resources::crds() {
        write!(std::io::stdout(), "---\n{}", serde_saphyr::to_string(&crd)?)?;
    }
    Ok(())
}
