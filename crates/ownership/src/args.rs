//! The settings that place a replica among its peers.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track {
    #[default]
    Stable,
    Canary,
}

impl Track {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Canary => "canary",
        }
    }
}

#[derive(clap::Args, Clone, Debug)]
#[group(id = "ownership")]
pub struct Args {
    /// stable, or canary to take only a share of the work
    #[arg(long, env = "TAILSPAN_TRACK", default_value = "stable", value_parser = parse_track)]
    pub track: Track,

    /// The share of the work that a canary takes, besides what is labelled tailspan.io/track=canary
    #[arg(long, env = "TAILSPAN_CANARY_PERCENT", value_name = "0-100", default_value = "0")]
    #[arg(value_parser = parse_percent)]
    pub canary_percent: u8,

    /// How long after a replica crashes the others take over its work
    #[arg(long, env = "TAILSPAN_LEASE_DURATION", value_name = "DURATION", default_value = DEFAULT_LEASE)]
    #[arg(value_parser = parse_lease_duration)]
    pub lease_duration: Duration,
}

const DEFAULT_LEASE: &str = "10s";

// A chart renders an unset value as an empty variable, so each parser takes that for the default.

fn parse_track(text: &str) -> Result<Track, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "" | "stable" => Ok(Track::Stable),
        "canary" => Ok(Track::Canary),
        _ => Err("use stable or canary"),
    }
}

fn parse_percent(text: &str) -> Result<u8, &'static str> {
    match text.trim() {
        "" => Ok(0),
        text => (text.trim_end_matches('%').trim_end().parse().ok())
            .filter(|percent| *percent <= 100)
            .ok_or("use a whole number from 0 to 100"),
    }
}

fn parse_lease_duration(text: &str) -> Result<Duration, &'static str> {
    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or(DEFAULT_LEASE);
    (humantime::parse_duration(text).ok())
        .filter(|duration| (Duration::from_secs(1)..=Duration::from_secs(3600)).contains(duration))
        .ok_or("use a duration from 1s to 1h, with its unit, such as 10s")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_as_people_type_them() {
        assert_eq!(parse_track(" Canary\n"), Ok(Track::Canary));
        assert_eq!(parse_percent("25%"), Ok(25));
        assert_eq!(parse_lease_duration("1m 30s"), Ok(Duration::from_secs(90)));
    }

    #[test]
    fn an_empty_setting_means_the_default() {
        assert_eq!(parse_track(""), Ok(Track::Stable));
        assert_eq!(parse_percent(""), Ok(0));
        assert_eq!(parse_lease_duration(""), Ok(Duration::from_secs(10)));
    }

    #[test]
    fn values_out_of_range_are_refused() {
        assert!(parse_track("beta").is_err());
        assert!(["101", "-1", "0.5", "%"].iter().all(|text| parse_percent(text).is_err()));
        assert!(["10", "500ms", "2h"].iter().all(|text| parse_lease_duration(text).is_err()));
    }
}
