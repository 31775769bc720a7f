"""A LocalStack plugin that adds EKS, Auto Scaling and a real Kubernetes API server."""
