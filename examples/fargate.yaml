# No nodes: every pod of these namespaces runs on Fargate, coredns included.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: serverless
  region: eu-west-1

fargateProfiles:
  - name: default
    selectors:
      - namespace: default
      - namespace: kube-system
