managedNodeGroups:
  - name: last
    desiredCapacity: 0
    privateNetworking: true
    releaseVersion: 1.36.1-20261109
    ssh: {publicKeyPath: !shows ["${key-file}", ImportKeyPair]}
