"""A real Kubernetes API server for each cluster, and stand-ins for what surrounds it."""
