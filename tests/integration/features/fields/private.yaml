# What can be chosen only for a new cluster.
metadata: {name: hermit, region: !shows [eu-west-1, com.amazonaws.eu-west-1], tags: {a: cluster-tag}}
availabilityZones: [eu-west-1a, eu-west-1c]
vpc: {cidr: 10.77.0.0/16, controlPlaneEgressMode: CUSTOMER_ROUTED}
privateCluster: {enabled: !shows [true, ecr.dkr], additionalEndpointServices: !shows [[logs], .logs]}
kubernetesNetworkConfig: {ipFamily: !shows [IPv6, ipFamily=ipv6]}
iam:
  serviceRolePermissionsBoundary: ${policy cluster-boundary}
  vpcResourceControllerPolicy: !hides [false, AmazonEKSVPCResourceController]
accessConfig:
  authenticationMode: !shows [API, "authenticationMode=API\n"]
  bootstrapClusterCreatorAdminPermissions: !shows [false, bootstrapClusterCreatorAdminPermissions=false]
  accessEntries:
    - principalARN: ${caller}
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy
          accessScope: {type: cluster}
cloudWatch: {clusterLogging: {enableTypes: [controllerManager], logRetentionInDays: 545}}
secretsEncryption: {keyARN: "${key secrets}"}
upgradePolicy: {supportType: !shows [STANDARD, supportType=STANDARD]}
zonalShiftConfig: {enabled: !shows [true, zonalShiftConfig.enabled=true]}
autoModeConfig:
  enabled: !shows [true, computeConfig.enabled=true]
  nodePools: !hides [[system], general-purpose]
  permissionsBoundaryARN: ${policy auto-boundary}
