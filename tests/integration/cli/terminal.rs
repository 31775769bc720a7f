//! The live view and the prompts, through a pseudo-terminal.

use std::process::Command;

use crate::support::*;

const CTRL_C: &str = "\u{3}";
const CTRL_D: &str = "\u{4}";
const GROUP: &str = "managedNodeGroups: [{name: general, desiredCapacity: 1}]";

/// `eksup` on a terminal. Each step is some text to wait for, and the keys to type then.
pub fn on_terminal(aws: &Account, columns: usize, arguments: &str, steps: &[(&str, &str)]) -> Command {
    let mut command = aws.program(std::env::var_os("EKSUP_TEST_PYTHON").expect("run `localstack/run cargo test`"));
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/cli/on_terminal.py"))
        .args([columns.to_string(), json!(steps).to_string()])
        .arg(env!("CARGO_BIN_EXE_eksup"))
        .args(arguments.split_whitespace())
        .env("TERM", "xterm");
    command
}

fn typing(aws: &Account, arguments: &str, steps: &[(&str, &str)]) -> Outcome {
    Running::start(&mut on_terminal(aws, 100, arguments, steps)).wait()
}

/// The text between the escape sequences and line ends.
fn drawn_lines(shown: &str) -> Vec<String> {
    let after_sequence = |piece: &str| piece.split_once(|c: char| c.is_ascii_alphabetic()).unwrap().1.to_owned();
    let pieces = shown.split('\u{1b}').skip(1).map(after_sequence);
    pieces.flat_map(|piece| piece.split(['\r', '\n']).map(str::to_owned).collect::<Vec<_>>()).collect()
}

#[test]
fn nothing_is_written_unless_the_answer_is_yes() {
    let aws = Account::new();
    aws.file(GROUP);
    let question = format!("Apply this to \"demo\" in us-west-2, account {}? [y/N]", aws.id);
    for keys in ["n\n", "\n", "yep\n", CTRL_D] {
        typing(&aws, "up -f cluster.yaml", &[(&question, keys)]).fails(&["nothing was changed"]);
    }
    typing(&aws, "up -f cluster.yaml", &[(&question, CTRL_C)]).exits(130).says(&["nothing was changed"]);
    // Whoever is asked sees the plan, also when standard output is for a program.
    typing(&aws, "up -f cluster.yaml -o json", &[(&question, "n\n")]).fails(&["node group \"general\""]);
    aws.eksup("up -f cluster.yaml").fails(&["no terminal", "--yes"]);
    aws.calls().assert_no_writes();
}

#[test]
fn live_view_fits_a_narrow_terminal_and_ctrl_c_says_what_is_in_flight() {
    let aws = Account::new();
    aws.file(GROUP).delays(json!({"cluster": 600}));
    let mut narrow = on_terminal(&aws, 44, "up -f cluster.yaml --yes", &[("CREATING", CTRL_C)]);
    let shown = Running::start(narrow.env("NO_COLOR", "1")).wait().exits(130);
    let shown = shown.says(&["still in flight", "cluster \"demo\": CREATING", "the same command resumes"]);
    let (live, _) = shown.stdout.rsplit_once("interrupted").unwrap();
    let (_, live) = live.split_once("Fingerprint").unwrap();
    // A full line wraps by itself, so lines of a frame may follow each other with no line end.
    let rows = |line: &String| line.chars().collect::<Vec<_>>().chunks(44).map(String::from_iter).collect::<Vec<_>>();
    let lines: Vec<String> = drawn_lines(live).iter().flat_map(rows).collect();
    assert!(lines.iter().any(|line| line.starts_with("✓ start")), "{lines:#?}");
    assert!(lines.iter().any(|line| line.contains("cluster \"demo\"") && line.contains("CREATING")), "{lines:#?}");
    let last_stage: Vec<_> = lines.iter().filter(|line| line.contains("launch-nodes")).collect();
    assert!(last_stage.iter().all(|line| line.starts_with("  launch-nodes")), "a line overflowed: {lines:#?}");
    assert!(!shown.stdout.contains("\u{1b}[0m"), "NO_COLOR was set\n{shown}");

    // A write that the interrupted run had sent can arrive late, but not behind a whole later command.
    aws.eksup("list").ok().says(&["CREATING"]);
    aws.clear_calls();
    typing(&aws, "down --name demo", &[("type the cluster's name", "y\n")]).fails(&["nothing was deleted"]);
    aws.eksup("down --name demo").fails(&["no terminal", "--yes"]);
    aws.eksup("down --name demo --dry-run").ok().says(&["- cluster \"demo\""]);
    aws.eksup("status --name demo").ok().says(&["~ control plane", "CREATING"]);
    aws.eksup("kubeconfig --name demo").fails(&["CREATING", "no endpoint"]);
    aws.calls().assert_no_writes();
}
