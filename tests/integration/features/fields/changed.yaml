# The plain cluster's own settings, changed.
metadata:
  version: !shows ["1.37", UpdateClusterVersion.version=1.37]
  forceUpdateVersion: !shows [true, force=true]
deletionProtection: !shows [true, deletionProtection=true]
vpc:
  nat: {gateway: !shows [HighlyAvailable, ReplaceRoute.NatGatewayId]}
  autoAllocateIPv6: !shows [true, AmazonProvidedIpv6CidrBlock=true]
  clusterEndpoints: {privateAccess: !shows [true, endpointPrivateAccess=true]}
  publicAccessCIDRs: [203.0.113.0/24]
accessConfig:
  accessEntries:
    - principalARN: ${role ec2 auditor}
      kubernetesUsername: audit-user
      kubernetesGroups: [audit-group]
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
          accessScope: {type: !shows [namespace, accessScope.type=namespace], namespaces: [audited]}
    - {principalARN: "${role ec2 windows-nodes}", type: EC2_WINDOWS}
iamIdentityMappings:
  - {arn: "${role ec2 mapped}", username: mapped-user, groups: [mapped-group]}
  - {account: "444455556666"}
