"""Times eksup and OpenTofu on the same job. docs/performance.md gives method and results."""
