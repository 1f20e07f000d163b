//! The mistakes of a controller that a simulation must show.

use std::time::Duration;

use super::toy::{ODD, Toy, service};
use crate::Resource;
use crate::simulation::{NAMESPACE, Simulation};

fn serving(toy: Toy) -> Simulation<Toy> {
    let mut simulation = Simulation::new(toy);
    simulation.apply(Resource::Service, service("web", Some("a"))).unwrap();
    simulation.settle().unwrap();
    simulation
}

#[test]
fn a_controller_that_forgets_to_confirm_deletes_a_child_that_is_wanted() {
    for forgets_confirm in [false, true] {
        let mut simulation = serving(Toy { forgets_confirm, ..Toy::default() });
        simulation.apply(Resource::Service, service("web", None)).unwrap();
        simulation.lag(Resource::Service);
        simulation.apply(Resource::Service, service("web", Some("a"))).unwrap();
        simulation.advance(Duration::from_secs(30)).unwrap();
        assert_eq!(simulation.get(Resource::ConfigMap, NAMESPACE, "web").is_none(), forgets_confirm);

        simulation.catch_up().unwrap();
        simulation.advance(Duration::from_secs(1)).unwrap();
        let verbs = Vec::from_iter(simulation.writes.iter().map(|write| write.verb()));
        assert_eq!(verbs, if forgets_confirm { &["create", "delete", "create"][..] } else { &["create"] });
    }
}

#[test]
fn a_read_that_is_not_tracked_fails_the_simulation() {
    let mut simulation = serving(Toy { forgets_to_track: true, ..Toy::default() });
    simulation.apply(Resource::Service, service("web", Some("b"))).unwrap();
    let error = simulation.settle().unwrap_err().to_string();
    assert!(error.starts_with("nothing woke Service shop/web"), "{error}");
}

#[test]
fn a_field_that_kubernetes_does_not_know_fails_the_simulation() {
    let mut simulation = Simulation::new(Toy { misspells_a_field: true, ..Toy::default() });
    simulation.apply(Resource::Service, service("web", Some("a"))).unwrap();
    let error = simulation.settle().unwrap_err().to_string();
    assert!(error.contains("unknown field .metadata.lables"), "{error}");
}

#[test]
fn a_restart_does_not_end_a_lag_and_repeats_no_event() {
    let mut simulation = serving(Toy::default());
    simulation.apply(Resource::Service, service("web", Some(ODD))).unwrap();
    simulation.settle().unwrap();
    simulation.lag(Resource::Service);
    simulation.apply(Resource::Service, service("web", Some("b"))).unwrap();
    simulation.restart(Toy::default()).unwrap();
    simulation.advance(Duration::from_secs(7200)).unwrap();
    assert_eq!(simulation.get(Resource::ConfigMap, NAMESPACE, "web").unwrap()["data"]["hostname"], ODD);
    assert_eq!(simulation.events.len(), 1);
}
