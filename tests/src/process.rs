//! Child processes that cannot outlive us.
//!
//! Each child shares a process group with a shell that waits on a pipe from us. However we end, SIGKILL
//! included, the pipe closes and the shell kills the group.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// A shell that runs a script when this value is dropped or this process ends.
pub(crate) struct Guard(Child);

impl Guard {
    pub(crate) fn removing(folder: &Path) -> Result<Self> {
        // The second try covers files written by processes that were still dying during the first.
        Self::spawn(r#"rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }"#, folder)
    }

    fn spawn(script: &str, argument: &Path) -> Result<Self> {
        let shell = Command::new("sh")
            .arg("-c")
            .arg(format!("trap '' HUP INT TERM; read _; {script}"))
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(Self(shell.context("cannot run sh")?))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A running program, killed on drop.
pub struct Process {
    child: Child,
    _guard: Guard,
}

impl Process {
    /// Starts `command` with both of its outputs appended to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let log = File::options().create(true).append(true).open(log)?;
        let guard = Guard::spawn("kill -s KILL 0", Path::new("guard"))?;
        let child = command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(guard.0.id().try_into()?)
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self { child, _guard: guard })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// How it ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Does nothing once the process has ended, as its ID may be another's by then.
    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        if self.exit_status().is_none() {
            kill(Pid::from_raw(self.id().try_into()?), signal)?;
        }
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The last `count` lines of a log file.
pub(crate) fn tail(log: &Path, count: usize) -> String {
    let text = std::fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
