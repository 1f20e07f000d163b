//! What a process uses, as Linux reports it.

use std::fs;

use anyhow::{Context, Result};

use crate::{Replica, Sandbox};

pub type Usage = fn(u32) -> Result<f64>;

pub fn pid(replica: &Replica) -> Result<u32> {
    replica.pid().with_context(|| format!("{:?} ended:\n{}", replica.service(), replica.log_tail(10)))
}

pub fn of_each(replicas: &[Replica], usage: Usage) -> Result<Vec<f64>> {
    replicas.iter().map(|replica| usage(pid(replica)?)).collect()
}

pub fn of_all(replicas: &[Replica], usage: Usage) -> Result<f64> {
    Ok(of_each(replicas, usage)?.into_iter().sum())
}

pub fn control_plane_seconds(sandbox: &Sandbox) -> Result<f64> {
    sandbox.control_plane.pids().into_iter().map(cpu_seconds).sum()
}

/// User and system time together. Linux counts them in hundredths of a second.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let after_name = stat.rsplit_once(") ").context("no process name")?.1;
    after_name.split(' ').skip(11).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}

/// To the nanosecond, for short work. It leaves out threads that have ended.
pub fn exact_cpu_seconds(pid: u32) -> Result<f64> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"))?;
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.map(|stat| Ok(stat.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)).sum()
}

pub fn resident_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmRSS:")
}

/// The part of that which is not the program's own file.
pub fn heap_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "RssAnon:")
}

pub fn peak_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmHWM:")
}

fn status_mib(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kib.with_context(|| format!("no {field}"))?.parse::<f64>()? / 1024.0)
}
