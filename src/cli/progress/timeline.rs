//! Where a run's time went.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::brief;
use super::tracker::Tracker;

const BAR: usize = 16;

/// A line for each stage with what it waited for longest; or, for a run of one stage, its slowest resources.
pub fn render(run: &Tracker, now: Instant, columns: usize) -> String {
    let total = now - run.since;
    let line = |label: &str, took: Duration, resource: &str| {
        let cells = (took.as_secs_f64() / total.as_secs_f64() * BAR as f64).round() as usize;
        let bar = "█".repeat(cells.min(BAR));
        let line = format!("  {label}{:>6}  {bar:BAR$}  {resource}", brief(took));
        console::truncate_str(line.trim_end(), columns.saturating_sub(1).max(1), "…").into_owned()
    };
    let mut lines = vec![format!("Took {}", brief(total))];
    for span in &run.stages {
        let mut slowest: Vec<_> = span.landed.iter().collect();
        slowest.sort_by_key(|(_, took)| Reverse(*took));
        if run.stages.len() == 1 && !slowest.is_empty() {
            lines.extend(slowest.iter().take(4).map(|(resource, took)| line("", *took, resource)));
        } else {
            let resource = slowest.first().map_or("", |(resource, _)| resource);
            lines.push(line(&format!("{:14}", span.stage), span.length(now), resource));
        }
    }
    lines.join("\n")
}
