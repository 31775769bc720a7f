//! Ctrl-C, SIGTERM and `kill -9`.

use rustix::process::Signal;

use super::scenario::Scenario;
use super::short_of_a_cluster;
use crate::support::*;

#[test]
fn the_next_up_waits_for_the_cluster_that_a_stopped_run_left_creating() {
    let (aws, _) = Scenario::Creation.prepare();
    aws.delays(json!({"cluster": 3600}));
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let mut run = aws.spawn_up("");
        wait_until("it to see CREATING", || !run.is_running() || run.so_far().stderr.contains("CREATING"));
        run.signal(signal);
        let outcome = run.wait();
        if signal != Signal::KILL {
            let stderr = outcome.exits(130).stderr;
            let (_, farewell) = stderr.split_once("nterrupted").unwrap_or_else(|| panic!("{stderr}"));
            assert!(farewell.contains("cluster \"demo\""), "{stderr}");
        }
    }
    let mut run = aws.spawn_up("");
    wait_until("it to see CREATING", || !run.is_running() || run.so_far().stderr.contains("CREATING"));
    aws.delays(json!({"cluster": 0}));
    run.wait().ok();
    Scenario::Creation.assert_up_converged(&aws);
    assert!(aws.calls().edits().named("Delete*").is_empty());
}

#[test]
fn a_signal_does_not_wait_for_a_call_that_hangs() {
    for (action, words) in [("DescribeCluster", &[][..]), ("CreateVpc", &["VPC \"demo\""])] {
        let aws = short_of_a_cluster();
        aws.fault(json!({"action": action, "kind": "hang"}));
        let mut run = aws.spawn_up("");
        run.wait_until("the call", || aws.fault_hits() > 0);
        run.signal(Signal::INT);
        run.wait().exits(130).says(words);
        assert_eq!(aws.calls().named(action).len(), 1);
    }
}
