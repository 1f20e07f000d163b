use jiff::Timestamp;
use tailspan_proto::{Condition, Connector, Meta, Object, Tailnet};
use tailspan_reconcile::work::{self, ChangeRecord, Outcome, Outstanding};
use tailspan_telemetry::report::Report;

use super::*;

fn answer(track: &str, changes: usize) -> Answer {
    let change = ChangeRecord {
        cause: Some("added".into()),
        outcome: Outcome::Ready,
        work_seconds: 0.2,
        request_seconds: 0.1,
        ..ChangeRecord::default()
    };
    let work =
        Work { owned_count: 1, changes: vec![change; changes], busy: Some(Vec::new()), ..Work::default() };
    let report = Some(Report { work: Some(work), ..Report::default() });
    Answer { name: track.into(), track: track.into(), report, ..Answer::default() }
}

fn work(answer: &mut Answer) -> &mut Work {
    answer.report.as_mut().unwrap().work.as_mut().unwrap()
}

/// The verdict on a canary that has done as well as stable, but for what `spoil` changes.
fn verdict(expected: &[String], spoil: impl FnOnce(&mut Answer, &mut Answer)) -> Verdict {
    verdict_beside(&[], expected, spoil)
}

fn verdict_beside(
    tailnets: &[Health],
    expected: &[String],
    spoil: impl FnOnce(&mut Answer, &mut Answer),
) -> Verdict {
    let (mut canary, mut stable) = (answer("canary", 3), answer("stable", 3));
    spoil(&mut canary, &mut stable);
    let criteria =
        Criteria { service: OwningController::Egress, track: "canary", min_changes: 3, expected, tailnets };
    assess(&mut [canary, stable], &criteria).verdict
}

fn outstanding(seconds: f64, is_settled: bool) -> Vec<Outstanding> {
    let differences = vec![work::Difference { field: "spec.externalName".into(), ..Default::default() }];
    vec![Outstanding { key: "db".into(), seconds, is_settled, differences }]
}

#[test]
fn good_takes_enough_changes_and_an_answer_from_both_tracks() {
    assert_eq!(verdict(&[], |_, _| {}), Verdict::Good);
    let lacks: [fn(&mut Answer, &mut Answer); 6] = [
        |canary, _| work(canary).fitness = Fitness::Unknown("no answer".into()),
        |canary, _| work(canary).changes.truncate(2),
        |canary, _| work(canary).changes[0].cause = None,
        |canary, _| canary.report.as_mut().unwrap().obstacles = vec!["lease: not held".into()],
        |_, stable| (stable.report, stable.trouble) = (None, Some(Trouble::Unanswered("too old".into()))),
        |_, stable| stable.track = "shadow".into(),
    ];
    assert_eq!(lacks.map(|lack| verdict(&[], lack)), [Verdict::Inconclusive; 6]);
}

#[test]
fn what_stable_would_still_do_counts_once_the_canary_has_had_its_chance() {
    assert_eq!(verdict(&[], |_, stable| work(stable).outstanding = outstanding(5.0, false)), Verdict::Bad);
    assert_eq!(verdict(&[], |_, stable| work(stable).outstanding = outstanding(3.0, true)), Verdict::Good);
    let in_hand = |canary: &mut Answer, stable: &mut Answer| {
        (work(stable).outstanding, work(canary).busy) = (outstanding(5.0, true), Some(vec!["db".into()]));
    };
    assert_eq!(verdict(&[], in_hand), Verdict::Good);
}

#[test]
fn only_an_expected_difference_is_excused() {
    let differs = |_: &mut Answer, stable: &mut Answer| work(stable).outstanding = outstanding(5.0, true);
    let verdicts = ["externalName", "image"].map(|expected| verdict(&[expected.into()], differs));
    assert_eq!(verdicts, [Verdict::Good, Verdict::Bad]);
}

#[test]
fn errors_count_beside_stables_and_not_if_they_came_with_the_object() {
    let errs = |answer: &mut Answer| work(answer).changes.iter_mut().for_each(|change| change.errors = 1);
    assert_eq!(verdict(&[], |canary, _| errs(canary)), Verdict::Bad);
    assert_eq!(verdict(&[], |canary, stable| [canary, stable].into_iter().for_each(errs)), Verdict::Good);
    let fails = |is_inherited| {
        verdict(&[], |canary, _| work(canary).failing = vec![Failing { is_inherited, ..Failing::default() }])
    };
    assert_eq!([false, true].map(fails), [Verdict::Bad, Verdict::Good]);
}

#[test]
fn time_in_a_queue_counts_only_if_stable_worked_in_the_same_period() {
    let queues = |started| {
        verdict(&[], |canary, _| {
            canary.report.as_mut().unwrap().started = Timestamp::from_second(started).unwrap();
            work(canary).changes.iter_mut().for_each(|change| change.work_seconds = 5.0);
        })
    };
    assert_eq!([0, 60].map(queues), [Verdict::Bad, Verdict::Good]);
}

#[test]
fn against_stables_earlier_times_only_a_great_slowness_is_bad() {
    let takes = |seconds| {
        verdict(&[], |canary, _| {
            canary.report.as_mut().unwrap().started = Timestamp::from_second(60).unwrap();
            work(canary).changes.iter_mut().for_each(|change| change.request_seconds = seconds);
        })
    };
    assert_eq!([1.0, 3.0, 6.0].map(takes), [Verdict::Good, Verdict::Inconclusive, Verdict::Bad]);
}

#[test]
fn a_change_is_set_against_stables_changes_of_the_same_sort() {
    let with_stables_creation = |seconds| {
        verdict(&[], |canary, stable| {
            work(canary).changes.iter_mut().for_each(|change| change.work_seconds = 3.0);
            work(stable).changes[0].work_seconds = seconds;
            work(stable).changes[1..].iter_mut().for_each(|change| change.cause = Some("deleting".into()));
        })
    };
    assert_eq!([0.5, 2.0].map(with_stables_creation), [Verdict::Bad, Verdict::Good]);
}

#[test]
fn an_owner_that_is_in_the_middle_of_a_change_gets_longer() {
    let after = |seconds| {
        verdict(&[], |canary, stable| {
            work(canary).changes.push(ChangeRecord::default());
            work(stable).outstanding = outstanding(seconds, false);
        })
    };
    assert_eq!([10.0, 30.0].map(after), [Verdict::Good, Verdict::Bad]);
}

/// Tailnet `corp`, whose condition turned at the 100th second, with Connector `office` on it.
fn corp(reason: &str) -> Vec<Health> {
    let meta = |name: &str| Some(Meta { name: name.into(), ..Meta::default() });
    let ready = Condition {
        r#type: "TailnetReady".into(),
        status: if reason == "TailnetValid" { "True" } else { "False" }.into(),
        reason: reason.into(),
        last_transition_time: Timestamp::from_second(100).unwrap().to_string(),
        ..Condition::default()
    };
    let tailnet = Tailnet { meta: meta("corp"), conditions: vec![ready], ..Tailnet::default() };
    let user = Connector { meta: meta("office"), tailnet: "corp".into(), ..Connector::default() };
    Health::of_all(&[Object::from(tailnet), user.into()].into_iter().collect())
}

#[test]
fn slow_changes_count_unless_they_may_have_waited_for_their_tailnet() {
    let is_slow = |reason, object: &str, second| {
        verdict_beside(&corp(reason), &[], |canary, _| {
            let (object, time) = (object.into(), Timestamp::from_second(second).unwrap());
            let change = ChangeRecord { object, time, work_seconds: 60.0, ..ChangeRecord::default() };
            work(canary).changes.extend(vec![change; 4]);
        })
    };
    assert_eq!(is_slow("TailnetUnavailable", "Connector office", 150), Verdict::Good);
    assert_eq!(is_slow("TailnetUnavailable", "Connector other", 150), Verdict::Bad);
    assert_eq!(is_slow("TailnetValid", "Connector office", 50), Verdict::Good);
    assert_eq!(is_slow("TailnetValid", "Connector office", 150), Verdict::Bad);
}

#[test]
fn a_tailnet_that_began_to_fail_under_the_canarys_own_check_leaves_the_verdict_open() {
    let checks = |reason, started| {
        verdict_beside(&corp(reason), &[], |canary, _| {
            canary.report.as_mut().unwrap().started = Timestamp::from_second(started).unwrap();
            work(canary).owned = vec!["Tailnet corp".into()];
        })
    };
    assert_eq!(checks("InvalidOAuth", 50), Verdict::Inconclusive);
    assert_eq!([checks("InvalidOAuth", 150), checks("InvalidSecret", 50)], [Verdict::Good; 2]);
}
