nodeGroups: [{name: last, desiredCapacity: 0, ssh: {publicKeyPath: !shows ["${key-file}", ImportKeyPair]}}]
