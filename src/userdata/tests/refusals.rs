use serde_json::json;

use super::*;
use crate::error::ErrorKind;

const SECRET: &str = "hunter2";

#[track_caller]
fn assert_refused(kind: GroupKind, fields: Value, field: &str) {
    let error = render(&group(fields), kind, &CLUSTER).unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), ErrorKind::InvalidSpec);
    assert!(text.starts_with(&format!("node group \"web\": {field} ")), "{text}");
    assert!(error.hint().is_some() && !text.contains(SECRET), "{text}");
}

#[track_caller]
fn refused(fields: Value, field: &str) {
    assert_refused(GroupKind::SelfManaged, fields, field);
}

fn bottlerocket(settings: Value) -> Value {
    json!({ "amiFamily": "Bottlerocket", "bottlerocket": { "settings": settings } })
}

#[test]
fn field_that_the_format_cannot_carry_is_refused() {
    let values = json!({
        "bottlerocket": { "enableAdminContainer": true },
        "bootstrapFormat": "ignition",
        "files": [{ "path": "/a", "content": SECRET }],
        "kubeletExtraConfig": { "a": SECRET },
        "maxPodsPerNode": 9,
        "overrideBootstrapCommand": SECRET,
        "preBootstrapCommands": [SECRET],
        "systemdUnits": [{ "name": "a.service", "content": SECRET }],
    });
    let check = |kind, base: Value, fields: &[&str]| {
        for field in fields {
            let mut group = base.clone();
            group[field] = values[field].clone();
            assert_refused(kind, group, field);
        }
    };
    let own = GroupKind::SelfManaged;
    let linux_only = ["files", "systemdUnits", "kubeletExtraConfig", "bootstrapFormat"];
    check(own, json!({}), &["bottlerocket", "bootstrapFormat"]);
    check(own, json!({ "ami": IMAGE, "bootstrapFormat": "ignition" }), &["bottlerocket", "kubeletExtraConfig"]);
    check(own, bottlerocket(json!({})), &linux_only);
    check(own, bottlerocket(json!({})), &["preBootstrapCommands", "overrideBootstrapCommand"]);
    check(own, json!({ "amiFamily": WINDOWS, "ami": IMAGE }), &linux_only);
    let managed_windows = ["bottlerocket", "maxPodsPerNode", "overrideBootstrapCommand"];
    check(GroupKind::Managed, json!({ "amiFamily": WINDOWS }), &managed_windows);
}

#[test]
fn bottlerocket_setting_that_would_be_lost_is_refused() {
    for (settings, field) in [
        (json!({ "kubernetes": { "cluster-name": SECRET } }), "kubernetes.cluster-name"),
        (json!({ "kubernetes": { "node-labels": { "a": SECRET } } }), "kubernetes.node-labels"),
        (json!({ "kubernetes": SECRET }), "kubernetes"),
        (json!({ "a": { "b.c": [{ "d": null }] } }), "a.b.c.d"),
        (json!({ "big": u64::MAX }), "big"),
    ] {
        refused(bottlerocket(settings), &format!("bottlerocket.settings.{field}"));
    }
}

#[test]
fn toml_that_eks_cannot_merge_is_refused_only_where_eks_merges() {
    for value in [json!([1, 0.5]), json!(["a", {}]), json!("\"\"\" ''' hunter2")] {
        let fields = bottlerocket(json!({ "odd": value }));
        assert_refused(GroupKind::Managed, fields.clone(), "bottlerocket.settings.odd");
        assert_eq!(readers::settings(&self_managed(fields))["odd"], value);
    }
}

#[test]
fn setting_stated_twice_with_two_values_is_refused() {
    refused(json!({ "maxPodsPerNode": 9, "kubeletExtraConfig": { "maxPods": 8 } }), "kubeletExtraConfig.maxPods");
    refused(
        json!({ "taints": [{ "key": "a" }], "kubeletExtraConfig": { "registerWithTaints": [] } }),
        "kubeletExtraConfig.registerWithTaints",
    );
    let mut fields = bottlerocket(json!({ "kubernetes": { "max-pods": 8 } }));
    fields["maxPodsPerNode"] = 9.into();
    refused(fields, "bottlerocket.settings.kubernetes.max-pods");
    let mut fields = bottlerocket(json!({ "host-containers": { "admin": { "enabled": false } } }));
    fields["bottlerocket"]["enableAdminContainer"] = true.into();
    refused(fields, "bottlerocket.settings.host-containers.admin.enabled");
}

#[test]
fn file_that_cannot_be_written_as_given_is_refused() {
    for path in ["/etc/eksup/cluster.env", "/etc/eksup", "/etc//eksup/cluster.env", "/a/../b", "a", "/a/", ""] {
        refused(json!({ "files": [{ "path": path, "content": SECRET }] }), "files[0].path");
    }
    refused(json!({ "files": [{ "path": "/a" }, { "path": "/a/b" }] }), "files[1].path");
    for mode in ["rw", "0999", "10000", ""] {
        refused(json!({ "files": [{ "path": "/a", "mode": mode }] }), "files[0].mode");
    }
    let ignition = |file| json!({ "ami": IMAGE, "bootstrapFormat": "ignition", "files": [file] });
    refused(ignition(json!({ "path": "/a", "mode": "4755" })), "files[0].mode");
    refused(ignition(json!({ "path": "/etc/eksup/node.env" })), "files[0].path");
}

#[test]
fn unit_that_cannot_be_installed_is_refused() {
    for name in ["a", "../a.service", "a'b.service", ".service", "a.conf"] {
        refused(json!({ "systemdUnits": [{ "name": name }] }), "systemdUnits[0].name");
    }
    refused(json!({ "systemdUnits": [{ "name": "a@.service", "enabled": true }] }), "systemdUnits[0].enabled");
    let files = json!([{ "path": "/etc/systemd/system/a.service" }]);
    refused(json!({ "files": files, "systemdUnits": [{ "name": "a.service" }] }), "systemdUnits[0].name");
}

#[test]
fn unit_that_would_stop_an_ignition_boot_is_refused() {
    let long = format!("[Unit]\nA={}", "x".repeat(2046));
    for content in ["[Unit]\nhunter2", "[Unit] # x", "[Unit\nA=b", "[Unit]\nA=b \\ \n c", &long] {
        let units = json!([{ "name": "a.service", "content": content }]);
        let fields = json!({ "ami": IMAGE, "bootstrapFormat": "ignition", "systemdUnits": units });
        refused(fields, "systemdUnits[0].content");
    }
}

#[test]
fn override_that_al2023_would_misread_is_refused() {
    for text in [
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: [hunter2",
        "spec: {kubelet: {flags: [hunter2]}}",
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {cluster: {name: hunter2}}",
        "MIME-Version: 1.0\n\nhunter2",
        "#cloud-config\nruncmd: [hunter2]",
        "#!/bin/bash\n/etc/eks/bootstrap.sh hunter2",
    ] {
        refused(json!({ "overrideBootstrapCommand": text }), "overrideBootstrapCommand");
    }
}

#[test]
fn label_or_taint_that_would_split_a_kubelet_flag_is_refused() {
    refused(json!({ "labels": { "a": "hunter2 --v=9" } }), "labels");
    refused(json!({ "amiFamily": WINDOWS, "taints": [{ "key": "a,b" }] }), "taints");
}
