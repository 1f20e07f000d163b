//! Files in `deploy` that are made from something else. `TAILSPAN_REGENERATE=1` rewrites them.

use std::{env, fs};

use anyhow::{Result, ensure};
use tailspan_cluster_tests::helm::Helm;
use tailspan_cluster_tests::{SERVICES, output};
use tailspan_sandbox::kube::parse_manifests;
use tailspan_sandbox::{Json, NAMESPACE, program, repository};
use tokio::process::Command;

use crate::Rendered;

fn check(path: &str, wanted: &str) -> Result<()> {
    let file = repository().join(path);
    if env::var_os("TAILSPAN_REGENERATE").is_some() {
        fs::write(&file, wanted)?;
    }
    let is_current = parse_manifests(&fs::read_to_string(file)?)? == parse_manifests(wanted)?;
    ensure!(is_current, "{path} is out of date; run this test with TAILSPAN_REGENERATE=1");
    Ok(())
}

#[test]
fn the_charts_crds_are_those_that_the_command_prints() -> Result<()> {
    let documents = tailspan_resources::crds()
        .into_iter()
        .map(|crd| Ok(format!("---\n{}", serde_saphyr::to_string(&crd)?)));
    check("deploy/chart/files/crds.yaml", &documents.collect::<Result<String>>()?)
}

#[tokio::test]
async fn the_plain_manifests_are_the_chart_with_its_defaults() -> Result<()> {
    // The images get no registry, so that Kustomize can give them one.
    let images = SERVICES.map(|it| format!("{it}: {{image: {{repository: tailspan-{it}}}}}\n")).concat();
    let values = format!("{images}installCRDs: false");
    let rendered = Helm::offline(NAMESPACE).run("template", &values, &["--no-hooks"]).await?;
    let header = "# Rendered from deploy/chart. Change it there, or with Kustomize.\n";
    check("deploy/manifests/tailspan.yaml", &format!("{header}{rendered}"))
}

#[tokio::test]
async fn the_kustomizations_comments_give_every_image_a_registry_and_select_userspace_mode() -> Result<()> {
    let (source, copy) = (repository().join("deploy/manifests"), tempfile::tempdir()?);
    fs::create_dir(copy.path().join("userspace"))?;
    for name in ["kustomization.yaml", "namespace.yaml", "tailspan.yaml", "userspace/kustomization.yaml"] {
        let text = fs::read_to_string(source.join(name))?.replace("# components:", "components:");
        fs::write(copy.path().join(name), text.replace("# images:", "images:").replace("#   - {", "  - {"))?;
    }
    let built = output(Command::new(program("kubectl")?).arg("kustomize").arg(copy.path())).await?;
    let version = format!(":{}", env!("CARGO_PKG_VERSION"));
    let images = Vec::from_iter(built.lines().filter(|line| line.ends_with(&version)));
    assert!(
        images.len() == 6 && images.iter().all(|it| it.contains("registry.example.com/team/")),
        "{images:?}"
    );
    let built = Rendered(parse_manifests(&built)?);
    assert_eq!(built.env("provisioner")["TAILSPAN_PROXY_USERSPACE"], "true");
    let namespace = built.find("Namespace", NAMESPACE).unwrap();
    assert_eq!(namespace.label("pod-security.kubernetes.io/enforce"), "restricted");
    Ok(())
}

#[test]
fn the_chart_has_the_version_of_the_code() -> Result<()> {
    let chart = &parse_manifests(&fs::read_to_string(repository().join("deploy/chart/Chart.yaml"))?)?[0];
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
    Ok(())
}
