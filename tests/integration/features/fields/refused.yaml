# The fields that only the other kind of group, or only a pod identity of its own, takes.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: refused}
managedNodeGroups:
  - name: managed
    instancesDistribution: {instanceTypes: [m6a.large]}
    kubeletExtraConfig: {cpuManagerPolicy: static}
    containerRuntime: containerd
    bootstrapFormat: ignition
    ami: ami-0123456789abcdef0
    overrideBootstrapCommand: /opt/join
    protectFromScaleIn: true
    asgMetricsCollection: [{granularity: 1Minute}]
    targetGroupARNs: ["arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/web/1"]
    maxInstanceLifetime: 86400
    iam: {instanceProfileARN: "arn:aws:iam::111122223333:instance-profile/nodes"}
nodeGroups:
  - name: self-managed
    instanceTypes: [m6a.large]
    spot: true
    releaseVersion: 1.36.0-20260101
    launchTemplate: {id: lt-0123456789abcdef0}
    nodeRepairConfig: {enabled: true}
addons:
  - name: vpc-cni
    podIdentityAssociations:
      - serviceAccountName: aws-node
        wellKnownPolicies: {imageBuilder: true}
        createServiceAccount: true
        targetRoleARN: arn:aws:iam::111122223333:role/far
        disableSessionTags: true
