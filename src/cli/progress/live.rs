//! One frame of the live view.

use std::time::{Duration, Instant};

use console::{Style, measure_text_width, truncate_str};
use eksup::Stage;

use super::brief;
use super::tracker::Tracker;
use crate::cli::terminal::printable;

const STAGES_OF_UP: [Stage; 5] =
    [Stage::Start, Stage::WaitActive, Stage::WaitHealthy, Stage::Authorize, Stage::LaunchNodes];

/// Fits in `rows` and `columns`: what scrolls or wraps can no longer be drawn over.
pub fn frame(runs: &[Tracker], is_fleet: bool, now: Instant, (rows, columns): (usize, usize)) -> String {
    let rows = rows.saturating_sub(1).max(1);
    let mut lines = Vec::new();
    for run in runs {
        if is_fleet {
            let stage = run.stages.last().map_or(Stage::Start, |span| span.stage);
            let (name, age) = (style().bold().apply_to(&run.cluster), now - run.since);
            lines.push(format!("{} {name} {}  {stage}  {}", spinner(age), run.region, brief(age)));
            lines.extend(flights(run, now, (rows / runs.len()).saturating_sub(1)));
        } else {
            lines.extend(stages(run, now, rows.saturating_sub(STAGES_OF_UP.len())));
        }
    }
    let width = columns.saturating_sub(1).max(1);
    let fitted: Vec<_> = lines.iter().take(rows).map(|line| truncate_str(line, width, "…")).collect();
    fitted.join("\n")
}

pub fn activity(activity: &str, age: Duration) -> String {
    format!("{} {activity}", spinner(age))
}

fn stages(run: &Tracker, now: Instant, room: usize) -> Vec<String> {
    let Some((current, done)) = run.stages.split_last() else {
        return vec![activity("taking the lease", now - run.since)];
    };
    let tick = style().green().apply_to("✓");
    let mut lines: Vec<String> =
        done.iter().map(|span| format!("{tick} {:12}  {}", span.stage, brief(span.length(now)))).collect();
    let name = style().bold().apply_to(format!("{:12}", current.stage));
    lines.push(format!("{} {name}  {}", spinner(now - run.since), brief(current.length(now))));
    lines.extend(flights(run, now, room));
    let coming = STAGES_OF_UP.iter().filter(|stage| **stage > current.stage);
    lines.extend(coming.map(|stage| format!("  {}", style().dim().apply_to(stage))));
    lines
}

/// The time comes first, so that a narrow terminal cuts the end of the status and nothing else.
fn flights(run: &Tracker, now: Instant, room: usize) -> Vec<String> {
    let shown = if run.flights.len() > room { room.saturating_sub(1) } else { room };
    let visible = || run.flights.iter().take(shown);
    let width = visible().map(|flight| measure_text_width(&flight.resource)).max().unwrap_or_default().min(32);
    let mut lines: Vec<String> = visible()
        .map(|flight| {
            let age = style().dim().apply_to(format!("{:>6}", brief(now - flight.since)));
            format!("  {age}  {:width$}  {}", printable(&flight.resource), printable(flight.status()))
        })
        .collect();
    if lines.len() < room.min(run.flights.len()) {
        lines.push(format!("          and {} more", run.flights.len() - lines.len()));
    }
    lines
}

fn spinner(age: Duration) -> String {
    let phase = usize::try_from(age.as_millis() / 125 % 10).unwrap_or_default();
    style().cyan().apply_to("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏".chars().nth(phase).unwrap_or(' ')).to_string()
}

fn style() -> Style {
    Style::new().for_stderr()
}
