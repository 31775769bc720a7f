# What every other run is compared with.
managedNodeGroups: [{name: one, desiredCapacity: 1}]
nodeGroups: [{name: two, desiredCapacity: 1}]
