//! The steps of a seed, and how they are drawn.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{Rig, World};
use crate::{Failure, Service};

const STEPS: usize = 16;
/// The resources whose watches can lag.
const LAGGING: [&str; 9] = [
    "*",
    "services",
    "services",
    "proxygroups",
    "configmaps",
    "secrets",
    "pods",
    "endpointslices",
    "statefulsets",
];
/// The same, for the worlds with two tailnets.
const LAGGING_THERE: [&str; 8] = [
    "tailnets",
    "tailnets",
    "recorders",
    "peerrelays",
    "connectors",
    "proxygrouppolicies",
    "validatingadmissionpolicies",
    "validatingadmissionpolicybindings",
];
/// The same, for the unprivileged worlds.
const LAGGING_UNPRIVILEGED: [&str; 4] = ["networkpolicies", "networkpolicies", "connectors", "secrets"];
/// The same, for the worlds of two teams.
const LAGGING_FOR_TEAMS: [&str; 9] = [
    "gatewayclasses",
    "gateways",
    "httproutes",
    "httproutes",
    "tcproutes",
    "referencegrants",
    "tenantpolicies",
    "namespaces",
    "networkpolicies",
];
/// Children whose loss costs no device.
const REPAIRABLE: [&str; 4] = ["EndpointSlice", "ConfigMap", "Pod", "Role"];

/// Members are given by their place in the rig.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Kill(usize),
    CrashAfterWrites(usize, usize),
    Pause(usize),
    LoseReplies(usize, usize),
    DelayWrite(usize),
    Lag {
        watcher: usize,
        resource: &'static str,
    },
    DropWatches {
        watcher: usize,
    },
    HoldStream(usize),
    /// Those of every consumer.
    HoldAmendments,
    ReleaseAmendments,
    /// A consumer leaves or is killed while a watcher restarts. It joins anew at the next step.
    MoveKeys {
        consumer: usize,
        is_killed: bool,
        watcher: usize,
    },
    SwitchStream {
        consumer: usize,
        watcher: usize,
    },
    RestartApiServer,
    FailTailnet(usize, Failure),
    /// Of the API of the first tailnet or the second.
    Outage(usize),
    Heal,
    Begin(World),
    Put(World, usize),
    Delete(World, usize),
    DeleteChild(&'static str, usize),
    ControlDown,
    DeleteDevice(usize),
    ExpireDevice(usize),
    KillNode(usize),
    KillEphemeralNodes,
    Reap,
}

/// Each with the pause after it.
pub(super) fn draw(seed: u64, rig: &Rig, worlds: &[World], to: World) -> Vec<(Step, Duration)> {
    let mut steps = draw_common(seed, rig, worlds, to);
    if rig.cycle == World::TAILNETS_CYCLE {
        add_faults_of_two_tailnets(seed, &mut steps);
    }
    if rig.cycle == World::UNPRIVILEGED_CYCLE {
        add_faults_without_privileges(seed, &mut steps);
    }
    if rig.cycle == World::TEAMS_CYCLE {
        add_faults_of_teams(seed, rig.members.len(), &mut steps);
    }
    if rig.has_incidents {
        add_incidents(seed, &mut steps);
    }
    add_faults_of_selections(seed, rig, to, &mut steps);
    steps
}

fn draw_common(seed: u64, rig: &Rig, worlds: &[World], destination: World) -> Vec<(Step, Duration)> {
    let mut random = StdRng::seed_from_u64(seed);
    let mut steps: Vec<_> = (0..STEPS)
        .map(|_| {
            let step = if random.random_bool(0.4) {
                draw_action(&mut random, worlds)
            } else {
                draw_fault(&mut random, rig.members.len())
            };
            let outlasts_lease = matches!(step, Step::Pause(_)) && random.random_bool(0.5);
            (step, Duration::from_millis(random.random_range(0..400)) + rig.lease * u32::from(outlasts_lease))
        })
        .collect();
    steps.insert(
        random.random_range(STEPS / 2..STEPS),
        (Step::Begin(destination), Duration::from_millis(200)),
    );
    steps
}

/// Apart from [`draw_common`], so that a seed of the other worlds keeps its steps.
fn add_faults_of_two_tailnets(seed: u64, steps: &mut Vec<(Step, Duration)>) {
    let mut random = StdRng::seed_from_u64(seed.rotate_left(32));
    let lags = [0, 1].map(|watcher| Step::Lag { watcher, resource: pick(&mut random, &LAGGING_THERE) });
    for step in lags.into_iter().chain([Step::Outage(random.random_range(0..2))]) {
        steps.insert(random.random_range(0..steps.len()), (step, Duration::from_millis(200)));
    }
}

fn add_faults_without_privileges(seed: u64, steps: &mut Vec<(Step, Duration)>) {
    let mut random = StdRng::seed_from_u64(seed.rotate_left(16));
    for watcher in [0, 1] {
        let lag = Step::Lag { watcher, resource: pick(&mut random, &LAGGING_UNPRIVILEGED) };
        steps.insert(random.random_range(0..steps.len()), (lag, Duration::from_millis(200)));
    }
    // Long enough for the tailnet to notice that the proxy has gone.
    let (at, pause) = (random.random_range(0..steps.len()), Duration::from_millis(800));
    steps.splice(at..at, [(Step::KillEphemeralNodes, pause), (Step::Reap, Duration::ZERO)]);
}

/// Every consumer turns to a watcher that has missed a change of the world in two kinds. These worlds have many
/// objects, so users also do more.
fn add_faults_of_teams(seed: u64, members: usize, steps: &mut Vec<(Step, Duration)>) {
    let (mut random, worlds) = (StdRng::seed_from_u64(seed.rotate_left(48)), [World::Shared, World::Limited]);
    for _ in 0..4 {
        let action = draw_action(&mut random, &worlds);
        steps.insert(random.random_range(0..steps.len()), (action, Duration::from_millis(100)));
    }
    let mut stale_view = Vec::new();
    for _ in 0..2 {
        stale_view.push((
            Step::Lag { watcher: 1, resource: pick(&mut random, &LAGGING_FOR_TEAMS) },
            Duration::ZERO,
        ));
    }
    stale_view.push((Step::Begin(worlds[(seed as usize + 1) % 2]), Duration::from_secs(1)));
    stale_view.extend(
        (2..members)
            .map(|consumer| (Step::SwitchStream { consumer, watcher: 1 }, Duration::from_millis(150))),
    );
    let at = random.random_range(0..steps.len());
    steps.splice(at..at, stale_view);
}

/// Keys move while a watcher restarts. And the change of world finds a watcher paused or restarting before it
/// has heard what the new plans read.
fn add_faults_of_selections(seed: u64, rig: &Rig, to: World, steps: &mut Vec<(Step, Duration)>) {
    let mut random = StdRng::seed_from_u64(seed.rotate_left(24));
    let sharing = (2..rig.members.len()).filter(|at| rig.members[*at].replica.service() != Service::Dns);
    let (consumer, pause) = (pick(&mut random, &Vec::from_iter(sharing)), Duration::from_millis(300));
    let moving = Step::MoveKeys { consumer, is_killed: random.random_bool(0.5), watcher: 0 };
    steps.insert(random.random_range(0..steps.len()), (moving, pause));

    let begins = |(step, _): &(Step, _)| matches!(step, Step::Begin(world) if *world == to);
    let at = steps.iter().position(begins).unwrap_or_default();
    let fault = if random.random_bool(0.5) { Step::Pause(0) } else { Step::Kill(0) };
    steps.splice(at + 1..at + 1, [(fault, Duration::ZERO), (Step::ReleaseAmendments, pause)]);
    steps.insert(at, (Step::HoldAmendments, Duration::ZERO));
}

/// At most one device is ended, since the loss of most is deliberately left to the user.
fn add_incidents(seed: u64, steps: &mut Vec<(Step, Duration)>) {
    let mut random = StdRng::seed_from_u64(!seed);
    let [device, node, pod] = [(); 3].map(|()| random.random_range(0..1000));
    let ended = if random.random_bool(0.5) { Step::DeleteDevice(device) } else { Step::ExpireDevice(device) };
    let outage = vec![Step::ControlDown, Step::DeleteChild("Pod", pod)];
    for incident in [vec![ended], vec![Step::KillNode(node)], outage] {
        let at = random.random_range(0..steps.len());
        steps.splice(at..at, incident.into_iter().map(|step| (step, Duration::from_millis(300))));
    }
}

fn draw_action(random: &mut StdRng, worlds: &[World]) -> Step {
    let (world, index) = (pick(random, worlds), random.random_range(0..1000));
    match random.random_range(0..10) {
        0..2 => Step::Begin(world),
        2..5 => Step::Put(world, index),
        5..8 => Step::Delete(world, index),
        _ => Step::DeleteChild(pick(random, &REPAIRABLE), index),
    }
}

fn draw_fault(random: &mut StdRng, members: usize) -> Step {
    let (watcher, consumer) = (random.random_range(0..2), random.random_range(2..members));
    let (anyone, count) = (random.random_range(0..members), random.random_range(1..6));
    let failures = [
        Failure::Unauthorized,
        Failure::ServerError,
        Failure::LostReply,
        Failure::RateLimited { retry_after_seconds: 1 },
    ];
    match random.random_range(0..60) {
        0..6 => Step::Kill(anyone),
        6..11 => Step::CrashAfterWrites(consumer, count),
        11..17 => Step::Pause(anyone),
        17..22 => Step::LoseReplies(consumer, count),
        22..27 => Step::DelayWrite(consumer),
        27..37 => Step::Lag { watcher, resource: pick(random, &LAGGING) },
        37..39 => Step::DropWatches { watcher },
        39..42 => Step::HoldStream(consumer),
        42..49 => Step::SwitchStream { consumer, watcher },
        49..53 => Step::FailTailnet(count.min(3), pick(random, &failures)),
        53 => Step::RestartApiServer,
        _ => Step::Heal,
    }
}

fn pick<T: Copy>(random: &mut StdRng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}
