//! The namespaces whose Services and Ingresses are served.

use std::collections::BTreeSet;

#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "watched")]
pub struct WatchArgs {
    /// Serve only these namespaces and Tailspan's own. Give all four services the same list [default: all]
    #[arg(long, env = "TAILSPAN_WATCH_NAMESPACES", value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = parse_name)]
    watch_namespaces: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Watched {
    All,
    Only(BTreeSet<String>),
}

impl WatchArgs {
    pub fn resolve(&self, own_namespace: &str) -> Watched {
        let mut names = self.watch_namespaces.iter().filter(|name| !name.is_empty()).cloned().peekable();
        if names.peek().is_none() {
            return Watched::All;
        }
        Watched::Only(names.chain([own_namespace.to_owned()]).collect())
    }
}

impl Watched {
    /// Cluster-scoped objects, whose namespace is empty, are always watched.
    pub fn covers(&self, namespace: &str) -> bool {
        namespace.is_empty() || self.only().is_none_or(|names| names.contains(namespace))
    }

    pub fn only(&self) -> Option<&BTreeSet<String>> {
        if let Self::Only(names) = self { Some(names) } else { None }
    }
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_valid = name.len() <= 63 && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    is_valid.then(|| name.to_owned()).ok_or("give namespaces' exact names, with commas between them")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watched(list: &str) -> Result<Watched, &'static str> {
        let watch_namespaces = list.split(',').map(parse_name).collect::<Result<_, _>>()?;
        Ok(WatchArgs { watch_namespaces }.resolve("own"))
    }

    #[test]
    fn an_empty_list_means_every_namespace() {
        assert_eq!(watched(" , "), Ok(Watched::All));
    }

    #[test]
    fn a_list_also_covers_our_own_namespace_and_the_cluster_scope() {
        let watched = watched("shop, blog,").unwrap();
        assert!(["shop", "blog", "own", ""].iter().all(|name| watched.covers(name)));
        assert!(!watched.covers("default"));
    }

    #[test]
    fn patterns_and_other_separators_are_refused() {
        assert!(["team-*", "shop blog", "Shop"].iter().all(|list| watched(list).is_err()));
    }
}
