//! Builders of what a node has when it boots.

use super::{builders, setters};
use crate::spec::file::{BootFileEntry, SystemdUnitEntry, VolumeEntry};

builders! {
    /// A file to write at boot.
    BootFile(BootFileEntry) => path;
    /// A systemd unit to install at boot.
    SystemdUnit(SystemdUnitEntry) => name;
    /// A further EBS volume for each node.
    Volume(VolumeEntry) => volume_name;
}

impl BootFile {
    /// A file at an absolute path, with this text.
    pub fn new(path: impl Into<String>, content: impl Into<String>) -> Self {
        Self(BootFileEntry { path: path.into(), content: content.into(), mode: None })
    }

    /// Its permissions; `0o644` by default.
    pub fn mode(mut self, mode: u32) -> Self {
        self.0.mode = Some(format!("{mode:04o}"));
        self
    }
}

impl SystemdUnit {
    /// A unit such as `warm-cache.service`, with the text of its file.
    pub fn new(name: impl Into<String>, content: impl Into<String>) -> Self {
        Self(SystemdUnitEntry { name: name.into(), content: content.into(), enabled: None })
    }

    setters! {
        /// Whether to enable and start it. On by default.
        enabled: flag => enabled;
    }
}

impl Volume {
    /// A volume at a device such as `/dev/sdf`. It needs a size or a snapshot.
    pub fn new(device: impl Into<String>) -> Self {
        Self(VolumeEntry { volume_name: Some(device.into()), ..Default::default() })
    }

    setters! {
        /// Its size in GiB.
        size: count => volume_size;
        /// The id of the snapshot that it starts from.
        snapshot: text => snapshot_id;
        /// Its EBS type; `gp3` by default.
        volume_type: text => volume_type;
        /// Whether it is encrypted. On by default.
        encrypted: flag => volume_encrypted;
        /// Its KMS key, by id, alias or ARN.
        kms_key: text => volume_kms_key_id;
        /// Its IOPS.
        iops: count => volume_iops;
        /// Its throughput in MiB/s.
        throughput: count => volume_throughput;
    }
}
