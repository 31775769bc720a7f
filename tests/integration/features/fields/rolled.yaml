# How many self-managed nodes go at once shows only in a roll, as the size that the group surges to.
nodeGroups:
  - name: counted
    desiredCapacity: 2
    volumeSize: DISK
    updateConfig: {maxUnavailable: !shows [2, UpdateAutoScalingGroup.DesiredCapacity=4]}
  - name: shared
    desiredCapacity: 3
    volumeSize: DISK
    updateConfig: {maxUnavailablePercentage: !shows [100, UpdateAutoScalingGroup.DesiredCapacity=6]}
