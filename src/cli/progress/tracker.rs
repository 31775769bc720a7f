//! What one cluster's events add up to: its stages so far, and what is in flight.

use std::time::{Duration, Instant};

use eksup::{EventKind, Stage};

pub struct Tracker {
    pub cluster: String,
    pub region: String,
    pub since: Instant,
    pub stages: Vec<Span>,
    /// Oldest first.
    pub flights: Vec<Flight>,
}

pub struct Span {
    pub stage: Stage,
    since: Instant,
    until: Option<Instant>,
    /// The flights that ended in this stage, with the time that each took.
    pub landed: Vec<(String, Duration)>,
}

/// A resource that is being edited, or awaited, or both.
pub struct Flight {
    pub resource: String,
    pub since: Instant,
    edits: Vec<String>,
    seen: Option<String>,
}

impl Tracker {
    pub fn new(cluster: &str, region: &str, now: Instant) -> Self {
        let (cluster, region) = (cluster.to_owned(), region.to_owned());
        Self { cluster, region, since: now, stages: Vec::new(), flights: Vec::new() }
    }

    pub fn is_for(&self, cluster: &str, region: &str) -> bool {
        self.cluster == cluster && self.region == region
    }

    pub fn enter(&mut self, stage: Stage, now: Instant) {
        let since = match self.stages.last_mut() {
            Some(last) if last.stage == stage => return,
            Some(last) => *last.until.insert(now),
            None => self.since,
        };
        self.stages.push(Span { stage, since, until: None, landed: Vec::new() });
    }

    pub fn record(&mut self, kind: EventKind, resource: &str, message: &str, now: Instant) {
        let begins = matches!(kind, EventKind::EditStarted | EventKind::Waiting);
        if begins && self.flights.iter().all(|flight| flight.resource != resource) {
            self.flights.push(Flight { resource: resource.to_owned(), since: now, edits: Vec::new(), seen: None });
        }
        let Some(flight) = self.flights.iter_mut().find(|flight| flight.resource == resource) else { return };
        match kind {
            EventKind::EditStarted => flight.edits.push(message.to_owned()),
            EventKind::EditFinished | EventKind::EditFailed => drop(flight.edits.pop()),
            EventKind::Waiting => flight.seen = Some(message.to_owned()),
            EventKind::WaitFinished => flight.seen = None,
            _ => {}
        }
        for flight in self.flights.extract_if(.., |flight| flight.edits.is_empty() && flight.seen.is_none()) {
            let Some(span) = self.stages.last_mut() else { continue };
            match span.landed.iter_mut().find(|(resource, _)| *resource == flight.resource) {
                Some((_, took)) => *took += now - flight.since,
                None => span.landed.push((flight.resource, now - flight.since)),
            }
        }
    }
}

impl Span {
    pub fn length(&self, now: Instant) -> Duration {
        self.until.unwrap_or(now) - self.since
    }
}

impl Flight {
    /// What AWS last said of it, or else what we are doing to it.
    pub fn status(&self) -> &str {
        self.seen.as_ref().or(self.edits.last()).map_or("", String::as_str)
    }
}
