//! The tsrecorder image. Its Pod is the Tailscale operator's to the letter, as a restart can cost the recordings.

use k8s_openapi::api::core::v1::*;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;
use tailspan_children::parts::{mount, only_key, variable};
use tailspan_formats::recorder::KEY_FILE;
use tailspan_resources::RecorderSpec;

use super::container::{NEEDS_A_SECURITY_CONTEXT, field_variable};
use super::tailscaled::config_volume;
use crate::model::{Image, Settings};
use crate::workload::{Config, Program, RECORDER_DESTINATION, Replica, Workload, meaning};

const LOGIN_SERVER: &str = "TSRECORDER_LOGIN_SERVER";
const KEY_FOLDER: &str = "/etc/tailscaled";

pub struct Recorder(pub RecorderSpec);

impl Program for Recorder {
    fn pod(&self, workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec {
        let data = Volume { name: "data".into(), empty_dir: Some(Default::default()), ..Default::default() };
        let keys = (0..replicas).map(|ordinal| {
            let (volume, path) = config_volume(workload, ordinal, "authkey", KEY_FOLDER, only_key(KEY_FILE));
            (mount(&volume.name, &path, Some(true)), volume)
        });
        let (mounts, volumes) = [(mount("data", "/data", None), data)].into_iter().chain(keys).unzip();
        let secret = self.0.s3().and_then(|s3| s3.credentials.as_ref()?.secret.as_ref()?.name.clone());
        let credentials =
            secret.filter(|name| !name.is_empty()).map(|name| SecretEnvSource { name, optional: None });
        let container = Container {
            name: "recorder".to_owned(),
            image: Some(image.to_owned()),
            command: Some(vec!["/tsrecorder".to_owned()]),
            env: Some(self.variables(workload)),
            env_from: credentials
                .map(|it| vec![EnvFromSource { secret_ref: Some(it), ..Default::default() }]),
            volume_mounts: Some(mounts),
            ..Default::default()
        };
        let spec = PodSpec {
            service_account_name: Some(workload.account_name().to_owned()),
            containers: vec![container],
            volumes: Some(volumes),
            ..Default::default()
        };
        let (name, namespace) = (Some(workload.name.clone()), Some(workload.cx.settings.namespace.clone()));
        PodTemplateSpec {
            metadata: Some(ObjectMeta { name, namespace, ..Default::default() }),
            spec: Some(spec),
        }
    }

    fn apply_class(&self, _: &Workload, _: &mut Container) {}

    fn without_privileges(&self) -> Option<String> {
        Some(NEEDS_A_SECURITY_CONTEXT.to_owned())
    }

    fn config(&self, _: &Workload, _: Replica) -> Config {
        Config { files: [(KEY_FILE.to_owned(), Value::Null)].into(), serve: None }
    }

    fn image<'s>(&self, settings: &'s Settings) -> &'s Image {
        &settings.recorder_image
    }

    fn keeps_its_login_server(&self) -> bool {
        false
    }

    /// The image's source is not public, so it keeps every right that it is known to work with.
    fn shared_secrets(&self, workload: &Workload) -> Vec<String> {
        (0..workload.replicas).map(|ordinal| workload.config_secret_name(ordinal)).collect()
    }
}

impl Recorder {
    fn variables(&self, workload: &Workload) -> Vec<EnvVar> {
        let (settings, own) = (workload.cx.settings, self.0.pod().container.unwrap_or_default().env);
        // A setting that was forgotten in a migration must not take a device off its control server.
        let follows = settings.names_login_server || own.iter().any(|it| it.name == LOGIN_SERVER);
        let live = meaning::variable(&workload.live["template"], LOGIN_SERVER).filter(|_| !follows);
        let mut env = vec![
            field_variable("POD_NAME", "metadata.name"),
            field_variable("POD_UID", "metadata.uid"),
            variable("TS_AUTHKEY_FILE", &format!("{KEY_FOLDER}/$(POD_NAME)/{KEY_FILE}")),
            variable("TS_STATE", "kube:$(POD_NAME)"),
            variable("TSRECORDER_HOSTNAME", "$(POD_NAME)"),
            variable(LOGIN_SERVER, live.as_ref().unwrap_or(&settings.login_server)),
        ];
        env.extend(own.into_iter().map(|it| EnvVar { name: it.name, value: it.value, value_from: None }));
        match self.0.s3() {
            Some(s3) => env.extend([
                variable(
                    RECORDER_DESTINATION,
                    &format!("s3://{}", s3.endpoint.as_deref().unwrap_or_default()),
                ),
                variable("TSRECORDER_BUCKET", s3.bucket.as_deref().unwrap_or_default()),
            ]),
            None => env.push(variable(RECORDER_DESTINATION, "/data/recordings")),
        }
        env.extend((self.0.enable_ui == Some(true)).then(|| variable("TSRECORDER_UI", "true")));
        env
    }
}
