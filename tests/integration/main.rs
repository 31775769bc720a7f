//! Drives the library and the binary against the local AWS. Run with `localstack/run cargo test`.

mod cli;
mod faults;
mod features;
mod support;
