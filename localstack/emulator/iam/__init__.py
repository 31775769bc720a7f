"""IAM and STS: what LocalStack lacks, and what other services ask of a role."""
