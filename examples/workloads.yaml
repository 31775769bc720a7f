# Logs, add-ons, and AWS roles for pods: through EKS Pod Identity, and through OIDC.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: workloads
  region: us-west-2
  tags:
    team: platform

vpc:
  clusterEndpoints:
    publicAccess: true
    privateAccess: true

cloudWatch:
  clusterLogging:
    enableTypes: [api, audit]
    logRetentionInDays: 30

accessConfig:
  authenticationMode: API

iam:
  withOIDC: true
  serviceAccounts:
    - metadata:
        name: aws-load-balancer-controller
        namespace: kube-system
      wellKnownPolicies:
        awsLoadBalancerController: true
  podIdentityAssociations:
    - namespace: reports
      serviceAccountName: exporter
      createServiceAccount: true
      permissionPolicyARNs:
        - arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess

addons:
  - name: eks-pod-identity-agent
  - name: aws-ebs-csi-driver
    wellKnownPolicies:
      ebsCSIController: true

managedNodeGroups:
  - name: spot
    instanceTypes: [m6i.large, m5.large]
    spot: true
    amiFamily: Bottlerocket
    minSize: 1
    maxSize: 10
    privateNetworking: true
