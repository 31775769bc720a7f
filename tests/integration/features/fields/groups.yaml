# What both kinds of group take. This goes on the list that the file before it ends with.
  - name: KIND-name
    instanceType: c6i.xlarge
    minSize: !shows [2, minSize=2]
    desiredCapacity: 3
    maxSize: 41
    labels: {a: label-value}
    taints: [{key: taint-key, value: taint-value, effect: !shows [PreferNoSchedule, PreferNoSchedule]}]
    tags: {a: group-tag}
    propagateASGTags: !shows [true, node-template/label/a]
    subnets: ["${subnet a 20}"]
    privateNetworking: true
    securityGroups: {attachIDs: ["${sg attached}"]}
    ssh:
      publicKeyName: ${key-pair their-key}
      sourceSecurityGroupIds: ["${sg bastion}"]
    iam:
      instanceRoleName: KIND-own-role
      instanceRolePermissionsBoundary: ${policy node-boundary}
      attachPolicy: {Version: "2012-10-17", Statement: [{Effect: Allow, Resource: "*", Action: "sqs:NodeInline"}]}
      withAddonPolicies:
        awsLoadBalancerController: !shows [true, "elasticloadbalancing:CreateListener"]
        autoScaler: !shows [true, "autoscaling:SetDesiredCapacity"]
        cloudWatch: !shows [true, CloudWatchAgentServerPolicy]
        ebs: !shows [true, AmazonEBSCSIDriverPolicy]
        imageBuilder: !shows [true, AmazonEC2ContainerRegistryPowerUser]
        xRay: !shows [true, AWSXRayDaemonWriteAccess]
    volumeSize: 123
    volumeIOPS: 3210
    volumeThroughput: 321
    volumeKmsKeyID: ${key root}
    additionalVolumes:
      - {volumeName: /dev/sdq, volumeSize: 234, volumeIOPS: 4320, volumeThroughput: 432, volumeKmsKeyID: "${key data}"}
      - {volumeName: /dev/sdr, volumeSize: 500, volumeType: sc1, snapshotID: "${snapshot}"}
    disableIMDSv1: !shows [false, HttpTokens=optional]
    instanceName: instance-name
    instancePrefix: instance-prefix
    enableDetailedMonitoring: !shows [true, Monitoring.Enabled=true]
    ebsOptimized: !shows [true, EbsOptimized=true]
    placement: {groupName: "${placement their-placement}"}
    maxPodsPerNode: !differs [37, 38]
    preBootstrapCommands: [echo before-bootstrap]
    overrideBootstrapCommand: echo overriding-bootstrap
    files: [{path: /etc/file-path, content: file-content, mode: "0751"}]
    systemdUnits:
      - {name: unit-name.service, content: "[Service]\nExecStart=/bin/unit-content"}
    lifecycleHooks:
      - lifecycleHookName: hook-name
        lifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
        heartbeatTimeout: 345
        defaultResult: !shows [CONTINUE, DefaultResult=CONTINUE]
        notificationTargetARN: arn:aws:sns:us-west-2:${account}:hook-target
        roleARN: ${role autoscaling hook-role}
        notificationMetadata: hook-metadata
    updateConfig: {maxUnavailable: 7}
    asgSuspendProcesses: [AZRebalance]
  - {name: KIND-key, desiredCapacity: 0, ssh: {publicKey: !shows ["${public-key}", ImportKeyPair]}}
  - {name: KIND-image, desiredCapacity: 0, ami: "${image custom}", volumeName: /dev/sdz, volumeEncrypted: !shows [false, Encrypted=false]}
  - name: KIND-rocket
    desiredCapacity: 0
    amiFamily: !shows [Bottlerocket, /dev/xvdb]
    bottlerocket:
      enableAdminContainer: !differs [true, false]
      settings: {motd: rocket-motd}
    updateConfig: {maxUnavailablePercentage: 33}
