# A new VPC, a group that EKS runs, and a self-managed group with a lifecycle hook.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: basic
  region: us-west-2

managedNodeGroups:
  - name: general
    instanceType: m6i.large
    minSize: 2
    maxSize: 4
    privateNetworking: true

nodeGroups:
  - name: batch
    instanceType: m7g.large  # Arm: the image follows from the type
    minSize: 1
    maxSize: 3
    privateNetworking: true
    labels:
      workload: batch
    taints:
      dedicated: "batch:NoSchedule"
    lifecycleHooks:
      # Holds an instance for five minutes before it ends, unless something completes the hook.
      - lifecycleHookName: drain
        lifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
        heartbeatTimeout: 300
        defaultResult: CONTINUE
