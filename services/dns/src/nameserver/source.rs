//! Where the records come from: the stream while there is one, else the newer of its last word and the file.
//!
//! A deleted, missing or corrupt source changes nothing, so the last good records outlive any fault.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_formats::records::Records;
use tailspan_proto::{Change, DnsRecords, Kinded};
use tailspan_stream::Update;
use tailspan_telemetry::Metrics;
use tokio::sync::{mpsc, watch};

use super::table::Table;

const FILE_POLL: Duration = Duration::from_millis(250);
/// What a ConfigMap can hold.
const MAX_FILE: u64 = 1 << 20;

pub struct Source {
    path: PathBuf,
    table: watch::Sender<Table>,
    /// When the stream last brought records. The kubelet writes the file only when its content changes, and by
    /// the same clock, so a file written since then is the newer of the two.
    streamed_at: Option<SystemTime>,
    /// The ConfigMap's UID and version at that time. Another watcher replica may still be behind it.
    streamed_version: (String, u128),
    /// When the file that was last read had been written.
    file_written: Option<SystemTime>,
    names: Gauge,
    following: Gauge,
    /// Unlike `following`, it is 0 while the ConfigMap is deleted or corrupt.
    current: Gauge,
    rejected: Counter,
}

impl Source {
    /// Starts with what the file holds.
    pub fn new(path: PathBuf, metrics: &Metrics) -> Self {
        let mut source = Self {
            path,
            table: watch::Sender::default(),
            streamed_at: None,
            streamed_version: Default::default(),
            file_written: None,
            names: metrics.register(
                "dns_names",
                "Names that the nameserver has addresses for",
                Gauge::default(),
            ),
            following: metrics.register(
                "dns_following",
                "1 while records come from the stream",
                Gauge::default(),
            ),
            current: metrics.register(
                "dns_records_current",
                "1 while the nameserver answers from the newest records that a watcher has",
                Gauge::default(),
            ),
            rejected: metrics.register(
                "dns_rejected_loads",
                "Records that did not parse",
                Counter::default(),
            ),
        };
        source.poll_file();
        source
    }

    pub fn table(&self) -> watch::Receiver<Table> {
        self.table.subscribe()
    }

    pub async fn follow(mut self, mut updates: mpsc::Receiver<Update>) {
        let mut poll = tokio::time::interval(FILE_POLL);
        loop {
            tokio::select! {
                Some(update) = updates.recv() => self.apply(update),
                _ = poll.tick() => self.poll_file(),
            }
        }
    }

    fn apply(&mut self, update: Update) {
        match update {
            Update::Snapshot(snapshot) => {
                snapshot.into_changes().for_each(|change| self.apply_change(&change))
            }
            Update::Changes(batch) => batch.changes.iter().for_each(|change| self.apply_change(change)),
            Update::Lost => {
                self.following.set(0);
                self.current.set(0);
            }
        }
    }

    fn apply_change(&mut self, change: &Change) {
        let Some(streamed) = change.object.as_ref().and_then(DnsRecords::from_object) else { return };
        let meta = streamed.meta();
        let (uid, version) = &self.streamed_version;
        if *uid == meta.uid && meta.version() < *version && !change.removed {
            return;
        }
        self.current.set((!change.removed && !streamed.corrupt).into());
        if change.removed {
            return;
        }
        if streamed.corrupt {
            return self.reject("the ConfigMap does not parse");
        }
        self.streamed_at = Some(SystemTime::now());
        self.streamed_version = (meta.uid.clone(), meta.version());
        self.following.set(1);
        self.publish(&crate::stored::records(streamed));
    }

    fn poll_file(&mut self) {
        if self.following.get() == 1 {
            return;
        }
        let written = self.path.metadata().and_then(|metadata| metadata.modified()).ok();
        if written <= self.streamed_at || written == self.file_written {
            return;
        }
        self.file_written = written;
        match read(&self.path) {
            Ok(records) => self.publish(&records),
            Err(error) => self.reject(&format!("{}: {error:#}", self.path.display())),
        }
    }

    fn publish(&self, records: &Records) {
        let table = Table::new(records);
        self.names.set(table.names().try_into().unwrap_or(i64::MAX));
        self.table.send_replace(table);
    }

    fn reject(&self, cause: &str) {
        self.rejected.inc();
        tracing::warn!(cause, "keeping the last good records");
    }
}

fn read(path: &Path) -> anyhow::Result<Records> {
    let text = io::read_to_string(File::open(path)?.take(MAX_FILE + 1))?;
    ensure!(text.len() as u64 <= MAX_FILE, "larger than 1 MiB");
    Records::parse(&text).context("not a records file")
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Addresses, Meta};

    use super::*;
    use crate::zones::absolute;

    const NAME: &str = "db.tail1.ts.net";
    const MINUTE: Duration = Duration::from_secs(60);

    struct Rig {
        source: Source,
        _folder: tempfile::TempDir,
    }

    impl Rig {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            Self {
                source: Source::new(folder.path().join("records.json"), &Metrics::default()),
                _folder: folder,
            }
        }

        fn write(&mut self, text: &str, at: SystemTime) {
            std::fs::write(&self.source.path, text).unwrap();
            File::open(&self.source.path).unwrap().set_modified(at).unwrap();
            self.source.poll_file();
        }

        fn lose_stream(&mut self) {
            self.source.apply(Update::Lost);
            self.source.poll_file();
        }

        fn stream(&mut self, records: DnsRecords, removed: bool) {
            let changes = vec![Change { object: Some(records.into()), removed, ..Change::default() }];
            self.source.apply(Update::Changes(tailspan_proto::Changes { changes, ..Default::default() }));
        }

        fn answer(&self) -> String {
            self.source.table.borrow().get(&absolute(NAME).unwrap()).unwrap().ip4[0].to_string()
        }
    }

    fn file(ip: &str) -> String {
        format!(r#"{{"version":"v1alpha1","ip4":{{"{NAME}":["{ip}"]}}}}"#)
    }

    fn streamed(version: u32, ip: &str) -> DnsRecords {
        DnsRecords {
            meta: Some(Meta { resource_version: version.to_string(), ..Meta::default() }),
            ip4: [(NAME.to_owned(), Addresses { addresses: vec![ip.to_owned()] })].into(),
            ..DnsRecords::default()
        }
    }

    #[test]
    fn an_older_file_does_not_undo_the_stream() {
        let mut rig = Rig::new();
        rig.write(&file("10.0.0.1"), SystemTime::now() - MINUTE * 2);
        assert_eq!(rig.answer(), "10.0.0.1");
        rig.stream(streamed(1, "10.0.0.3"), false);
        rig.write(&file("10.0.0.2"), SystemTime::now() - MINUTE);
        rig.lose_stream();
        assert_eq!(rig.answer(), "10.0.0.3");
    }

    #[test]
    fn a_newer_file_counts_once_the_stream_is_lost() {
        let mut rig = Rig::new();
        rig.stream(streamed(1, "10.0.0.1"), false);
        rig.write(&file("10.0.0.2"), SystemTime::now() + MINUTE);
        assert_eq!(rig.answer(), "10.0.0.1");
        rig.lose_stream();
        assert_eq!(rig.answer(), "10.0.0.2");
    }

    #[test]
    fn records_are_current_only_while_the_stream_has_good_ones() {
        let mut rig = Rig::new();
        let faults: [fn(&mut Rig); 3] = [
            |rig| rig.stream(DnsRecords { corrupt: true, ..streamed(1, "10.0.0.2") }, false),
            |rig| rig.stream(streamed(1, "10.0.0.1"), true),
            Rig::lose_stream,
        ];
        for fault in faults {
            rig.stream(streamed(1, "10.0.0.1"), false);
            assert_eq!(rig.source.current.get(), 1);
            fault(&mut rig);
            assert_eq!(rig.source.current.get(), 0);
        }
    }

    #[test]
    fn the_last_good_records_outlive_every_fault() {
        let mut rig = Rig::new();
        rig.stream(streamed(5, "10.0.0.1"), false);
        rig.stream(streamed(4, "10.0.0.2"), false);
        rig.stream(DnsRecords { corrupt: true, ..streamed(6, "10.0.0.2") }, false);
        rig.stream(streamed(7, "10.0.0.2"), true);
        rig.lose_stream();
        rig.write("{\"version\":\"v2\"}", SystemTime::now() + MINUTE);
        rig.write(&(file("10.0.0.2") + &" ".repeat(1 << 20)), SystemTime::now() + MINUTE * 2);
        assert_eq!((rig.answer().as_str(), rig.source.rejected.get()), ("10.0.0.1", 3));
    }
}
