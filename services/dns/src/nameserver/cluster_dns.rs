//! Finds the watcher through cluster DNS. The Pod's own resolvers are its node's, which know no Service.

use std::net::IpAddr;

use hickory_server::proto::op::Query;
use hickory_server::proto::rr::RecordType;
use tailspan_stream::{Resolve, Resolving};

use super::upstream::Upstreams;
use crate::zones::absolute;

#[derive(Debug)]
pub struct ClusterDns {
    pub servers: Upstreams,
    pub search: Vec<String>,
}

impl ClusterDns {
    async fn look_up(&self, host: &str) -> anyhow::Result<IpAddr> {
        let suffixes = self.search.iter().map(|suffix| suffix.trim()).filter(|suffix| !suffix.is_empty());
        let names = suffixes.map(|suffix| format!("{host}.{suffix}")).chain([host.to_owned()]);
        let names = Vec::from_iter(names.filter_map(|name| absolute(&name)));
        for name in names {
            for kind in [RecordType::A, RecordType::AAAA] {
                let Some(reply) = self.servers.ask(&Query::query(name.clone(), kind)).await else {
                    anyhow::bail!("cluster DNS does not answer for {name} (TAILSPAN_DNS_CLUSTER_SERVERS)");
                };
                if let Some(address) = reply.answers.iter().find_map(|record| record.data.ip_addr()) {
                    return Ok(address);
                }
            }
        }
        anyhow::bail!("cluster DNS has no address for {host}")
    }
}

impl Resolve for ClusterDns {
    fn resolve<'a>(&'a self, host: &'a str) -> Resolving<'a> {
        Box::pin(self.look_up(host))
    }
}
