//! The values for userspace mode, ephemeral devices and predecessors.

use anyhow::Result;

use crate::render;

const VARIABLES: [&str; 4] = [
    "TAILSPAN_PROXY_USERSPACE",
    "TAILSPAN_PROXY_EPHEMERAL",
    "TAILSPAN_INSTALLATION_TAG",
    "TAILSPAN_PREDECESSORS",
];

#[tokio::test]
async fn they_reach_every_track_of_the_provisioner_however_they_are_typed() -> Result<()> {
    for (values, expected) in [
        ("", ["", "", "", ""]),
        // As with --reuse-values from a chart that lacked them.
        ("proxyConfig: {userspace: null, ephemeral: null}\ndevices: null", ["", "", "", ""]),
        ("proxyConfig: {userspace: 'false', ephemeral: ' True'}", ["", "true", "", ""]),
        (
            "proxyConfig: {userspace: true}\ndevices: {installationTag: tag:new, predecessors: 'tag:a, tag:b,'}",
            ["true", "", "tag:new", "tag:a,tag:b"],
        ),
        (
            "devices: {installationTag: new, predecessors: [tag:a, 'Tag: b', c d, {tag: e}, null, a]}",
            ["", "", "tag:new", "tag:a,tag:b,tag:c,tag:d,tag:e"],
        ),
    ] {
        let tracks = "provisioner: {canary: {enabled: true}, shadow: {enabled: true}}";
        let chart = render(&format!("{tracks}\n{values}")).await?;
        for track in ["provisioner", "provisioner-canary", "provisioner-shadow"] {
            let env = chart.env(track);
            assert_eq!(
                VARIABLES.map(|name| env.get(name).copied().unwrap_or_default()),
                expected,
                "{values}"
            );
        }
    }
    Ok(())
}
