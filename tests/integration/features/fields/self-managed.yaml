# A cluster with no default add-ons, and what only self-managed groups take.
addonsConfig:
  disableDefaultAddons: !hides [true, metrics-server]
  autoApplyPodIdentityAssociations: !shows [true, podIdentityAssociations.serviceAccount=aws-node]
addons: [{name: vpc-cni}]
kubernetesNetworkConfig: {serviceIPv4CIDR: 172.29.0.0/16}
vpc:
  controlPlaneSubnetIDs: ["${private 0}", "${subnet b 22}"]
  controlPlaneSecurityGroupIDs: ["${sg control-plane}"]
  sharedNodeSecurityGroup: ${sg shared}
  manageSharedNodeSecurityGroupRules: !differs [false, true]
  clusterEndpoints: {publicAccess: !shows [false, endpointPublicAccess=false], privateAccess: true}
  subnets:
    public: {a: {id: "${public 0}"}, b: {id: "${public 1}"}}
    private: {c: {id: "${private 0}"}, d: {id: "${private 1}"}}
nodeGroups:
  - name: mixed
    desiredCapacity: 0
    instancesDistribution:
      instanceTypes: [m6a.large, m7a.large]
      maxPrice: 0.123
      onDemandBaseCapacity: 17
      onDemandPercentageAboveBaseCapacity: 71
      spotAllocationStrategy: lowest-price
      spotInstancePools: 13
      capacityRebalance: !shows [true, CapacityRebalance=true]
    maxSize: 20
    iam: {instanceProfileARN: "${profile given-profile}"}
    kubeletExtraConfig: {cpuManagerPolicy: kubelet-setting}
    protectFromScaleIn: !shows [true, NewInstancesProtectedFromScaleIn=true]
    asgMetricsCollection: [{granularity: 1Minute, metrics: [GroupTotalInstances]}]
    targetGroupARNs: ["${target-group web}"]
    maxInstanceLifetime: 123456
  - name: flatcar
    desiredCapacity: 0
    ami: ${image flatcar}
    bootstrapFormat: !shows [ignition, '"ignition"']
    overrideBootstrapCommand: /opt/join
