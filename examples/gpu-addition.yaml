# Adds a group to a cluster that something else made: basic.yaml, eksctl or Terraform.
# `eksup down -f` with this file removes the group and leaves the cluster.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
existingCluster: true

metadata:
  name: basic
  region: us-west-2
  owner: ml-team

managedNodeGroups:
  - name: gpu
    instanceType: g5.xlarge
    minSize: 0
    maxSize: 4
    privateNetworking: true
    propagateASGTags: true  # lets Cluster Autoscaler scale it from zero
    taints:
      nvidia.com/gpu: "present:NoSchedule"
