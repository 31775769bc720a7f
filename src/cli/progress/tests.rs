use console::{measure_text_width, strip_ansi_codes};
use eksup::Stage;

use super::*;

fn at(start: Instant, seconds: u64) -> Instant {
    start + Duration::from_secs(seconds)
}

/// A cluster that has been CREATING since second 8, with `roles` roles being made beside it.
fn creating(start: Instant, roles: usize) -> Tracker {
    let mut run = Tracker::new("shop", "us-west-2", start);
    run.enter(Stage::Start, start);
    run.record(EventKind::EditStarted, "VPC \"shop\"", "creating", start);
    run.record(EventKind::EditFinished, "VPC \"shop\"", "created", at(start, 3));
    run.enter(Stage::WaitActive, at(start, 8));
    run.record(EventKind::Waiting, "cluster \"shop\"", "CREATING", at(start, 8));
    for role in 0..roles {
        run.record(EventKind::EditStarted, &format!("role \"r{role}\""), "creating", at(start, 60));
    }
    run
}

#[test]
fn live_view_shows_each_stage_and_what_is_in_flight() {
    let start = Instant::now();
    let frame = live::frame(&[creating(start, 1)], false, at(start, 100), (24, 80));
    insta::assert_snapshot!(strip_ansi_codes(&frame), @r#"
    ✓ start         8.0s
    ⠋ wait-active   1m32s
       1m32s  cluster "shop"  CREATING
         40s  role "r0"       creating
      wait-healthy
      authorize
      launch-nodes
    "#);
}

#[test]
fn live_view_fits_any_terminal() {
    let start = Instant::now();
    let fleet: Vec<_> = (0..12).map(|_| creating(start, 40)).collect();
    for (rows, columns) in [(24, 80), (10, 30), (3, 8), (1, 1)] {
        for frame in [
            live::frame(&fleet[..1], false, at(start, 100), (rows, columns)),
            live::frame(&fleet, true, at(start, 100), (rows, columns)),
        ] {
            assert!(frame.lines().count() <= rows, "{frame}");
            assert!(frame.lines().all(|line| measure_text_width(line) <= columns), "{frame}");
        }
    }
    assert!(live::frame(&fleet[..1], false, at(start, 100), (10, 80)).contains("and 38 more"));
}

#[test]
fn heartbeat_comes_only_after_a_silence_and_names_what_is_awaited() {
    let progress = Progress::new(Arc::new(Terminal::new(crate::cli::args::Format::Text, false)));
    let mut state = progress.state();
    let start = state.last_line;
    assert_eq!(state.heartbeat(at(start, 99)), None);
    state.runs.push(creating(start, 0));
    assert_eq!(state.heartbeat(at(start, 29)), None);
    assert_eq!(state.heartbeat(at(start, 30)), Some(vec!["cluster \"shop\": CREATING (22s)".to_owned()]));
    assert_eq!(state.heartbeat(at(start, 59)), None);
}

#[test]
fn timeline_names_what_each_stage_waited_for() {
    let start = Instant::now();
    let mut run = creating(start, 0);
    run.record(EventKind::WaitFinished, "cluster \"shop\"", "", at(start, 548));
    run.enter(Stage::WaitHealthy, at(start, 548));
    insta::assert_snapshot!(timeline::render(&run, at(start, 600), 80), @r#"
    Took 10m00s
      start           8.0s                    VPC "shop"
      wait-active    9m00s  ██████████████    cluster "shop"
      wait-healthy     52s  █
    "#);
}
