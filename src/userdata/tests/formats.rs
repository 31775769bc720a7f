use serde_json::json;

use super::readers::*;
use super::*;

const UNIT: &str = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n";

#[test]
fn self_managed_al2023_gets_a_whole_node_config() {
    let document = self_managed(json!({
        "labels": { "tier": "1.10" },
        "taints": [{ "key": "spot", "effect": "NoExecute" }, { "key": "gpu", "value": "yes" }],
        "maxPodsPerNode": 58,
        "kubeletExtraConfig": { "kubeReserved": { "cpu": "250m" } },
    }));
    let expected = json!({
        "apiVersion": "node.eks.aws/v1alpha1",
        "kind": "NodeConfig",
        "spec": {
            "cluster": {
                "name": "shop",
                "apiServerEndpoint": "https://shop.eks.example",
                "certificateAuthority": "Q0EgYnVuZGxlCg==",
                "cidr": "10.100.0.0/16",
            },
            "kubelet": {
                "config": { "kubeReserved": { "cpu": "250m" }, "maxPods": 58 },
                "flags": [
                    format!("--node-labels={LABELS},tier=1.10"),
                    "--register-with-taints=gpu=yes:NoSchedule,spot=:NoExecute",
                ],
            },
        },
    });
    assert_eq!(node_configs(&document), [expected]);
}

#[test]
fn labels_and_taints_alone_give_a_managed_group_no_boot_data() {
    for family in ["AmazonLinux2023", "Bottlerocket", WINDOWS] {
        let fields = json!({ "amiFamily": family, "labels": { "a": "b" }, "taints": [{ "key": "c" }] });
        assert_eq!(managed(fields), None, "{family}");
    }
}

#[test]
fn managed_group_with_a_custom_image_bootstraps_like_a_self_managed_one() {
    for family in ["AmazonLinux2023", "Bottlerocket", WINDOWS] {
        let fields = json!({ "amiFamily": family, "ami": IMAGE, "taints": [{ "key": "c" }] });
        assert_eq!(managed(fields.clone()), Some(self_managed(fields)), "{family}");
    }
}

#[test]
fn managed_group_adds_only_its_own_parts() {
    let al2023 = managed(json!({ "maxPodsPerNode": 20, "labels": { "a": "b" } })).unwrap();
    assert_eq!(node_configs(&al2023)[0]["spec"], json!({ "kubelet": { "config": { "maxPods": 20 } } }));

    let bottlerocket = managed(json!({ "amiFamily": "Bottlerocket", "maxPodsPerNode": 20 }));
    assert_eq!(settings(&bottlerocket.unwrap()), json!({ "kubernetes": { "max-pods": 20 } }));

    let windows = managed(json!({ "amiFamily": WINDOWS, "preBootstrapCommands": ["echo 'a'"] }));
    let expected = "<powershell>\n. ([scriptblock]::Create('echo ''a'''))\n</powershell>\n";
    assert_eq!(windows.unwrap(), expected);
}

#[test]
fn scripts_run_in_order_and_units_start_last_without_blocking() {
    let document = self_managed(json!({
        "preBootstrapCommands": ["echo $HOME", "#!/usr/bin/python3\nprint(1)"],
        "overrideBootstrapCommand": "cat <<END\nkind: NodeConfig\nEND",
        "systemdUnits": [
            { "name": "on.service", "content": UNIT },
            { "name": "off.service", "content": UNIT, "enabled": false },
            { "name": "each@.service", "content": UNIT },
        ],
    }));
    let expected = [
        "#!/bin/bash\necho $HOME",
        "#!/usr/bin/python3\nprint(1)",
        "#!/bin/bash\ncat <<END\nkind: NodeConfig\nEND",
        "#!/bin/bash\nsystemctl daemon-reload\n\
         systemctl enable --now --no-block -- 'on.service'\n",
    ];
    assert_eq!(scripts(&document), expected);
    let paths: Vec<_> = cloud_init_files(&document).into_keys().collect();
    let units = ["each@", "off", "on"].map(|name| format!("/etc/systemd/system/{name}.service"));
    assert_eq!(paths[0], "/etc/eksup/cluster.env");
    assert_eq!(paths[1..], units);
}

#[test]
fn given_node_config_comes_after_ours_so_that_it_wins() {
    let given = "---\n# mine\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {instance: {}}";
    let document = self_managed(json!({ "overrideBootstrapCommand": given }));
    assert_eq!(node_configs(&document)[1]["spec"], json!({ "instance": {} }));
    assert!(scripts(&document).is_empty());
}

#[test]
fn order_of_keys_and_taints_does_not_change_boot_data() {
    let one = json!({ "kubeletExtraConfig": { "a": 1, "b": 2 }, "taints": [{ "key": "a" }, { "key": "b" }] });
    let other = json!({ "kubeletExtraConfig": { "b": 2, "a": 1 }, "taints": [{ "key": "b" }, { "key": "a" }] });
    assert_eq!(self_managed(one), self_managed(other));
}

#[cfg(unix)]
#[test]
fn shell_reads_cluster_env_back_exactly() {
    let cluster = Join { name: "a \"b\" 'c' $d `e` \\f\ng", ..CLUSTER };
    let group = group(json!({ "files": [{ "path": "/etc/motd" }] }));
    let document = render(&group, GroupKind::Managed, &cluster).unwrap().unwrap();
    let (variables, _) = &cloud_init_files(&document)["/etc/eksup/cluster.env"];
    let print = r#"printf '%s|' "$CLUSTER_NAME" "$CLUSTER_ENDPOINT" "$CLUSTER_CA" "$SERVICE_CIDR""#;
    let mut shell = std::process::Command::new("/bin/sh");
    let output = shell.args(["-c", &format!("{variables}{print}")]).output().unwrap();
    let expected = format!("{}|https://shop.eks.example|Q0EgYnVuZGxlCg==|10.100.0.0/16|", cluster.name);
    assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
}

#[test]
fn bottlerocket_merges_the_cluster_into_the_users_settings() {
    let document = self_managed(json!({
        "amiFamily": "Bottlerocket",
        "taints": [{ "key": "a/b", "value": "c" }, { "key": "a/b", "effect": "NoExecute" }],
        "bottlerocket": { "settings": { "motd": "hi", "kubernetes": { "log-level": 2 } } },
    }));
    let expected = json!({
        "motd": "hi",
        "kubernetes": {
            "api-server": "https://shop.eks.example",
            "cluster-certificate": "Q0EgYnVuZGxlCg==",
            "cluster-dns-ip": "10.100.0.10",
            "cluster-name": "shop",
            "log-level": 2,
            "node-labels": { "alpha.eksctl.io/cluster-name": "shop", "alpha.eksctl.io/nodegroup-name": "web" },
            "node-taints": { "a/b": [":NoExecute", "c:NoSchedule"] },
        },
    });
    assert_eq!(settings(&document), expected);
}

#[test]
fn bottlerocket_dns_follows_the_service_range_unless_stated() {
    let cluster = Join { service_cidr: "fd12:3456::/108", ..CLUSTER };
    let dns = |kubernetes| {
        let bottlerocket = json!({ "settings": { "kubernetes": kubernetes } });
        let group = group(json!({ "amiFamily": "Bottlerocket", "bottlerocket": bottlerocket }));
        let document = render(&group, GroupKind::SelfManaged, &cluster).unwrap().unwrap();
        settings(&document)["kubernetes"]["cluster-dns-ip"].take()
    };
    assert_eq!(dns(json!({})), "fd12:3456::a");
    assert_eq!(dns(json!({ "cluster-dns-ip": "fd00::53" })), "fd00::53");
}

#[test]
fn ssh_turns_on_the_admin_container_unless_stated() {
    let off = json!({ "host-containers": { "admin": { "enabled": false } } });
    for (bottlerocket, expected) in
        [(json!({}), true), (json!({ "enableAdminContainer": false }), false), (json!({ "settings": off }), false)]
    {
        let ssh = json!({ "allow": true });
        let fields = json!({ "amiFamily": "Bottlerocket", "ssh": ssh, "bottlerocket": bottlerocket });
        let settings = settings(&managed(fields).unwrap());
        assert_eq!(settings["host-containers"]["admin"]["enabled"], expected);
    }
}

#[test]
fn managed_bottlerocket_avoids_the_toml_that_eks_cannot_merge() {
    let given = json!({ "motd": "say \"hi\"", "pki": { "corp.example": { "trusted": true } } });
    let document = managed(json!({ "amiFamily": "Bottlerocket", "bottlerocket": { "settings": given } }));
    let expected = "[settings]\nmotd = 'say \"hi\"'\n\n[settings.pki]\n\"corp.example\" = {trusted = true}\n\n";
    assert_eq!(document.unwrap(), expected);
}

#[test]
fn windows_calls_the_images_bootstrap_after_the_users_commands() {
    let document = self_managed(json!({
        "amiFamily": WINDOWS, "maxPodsPerNode": 30, "preBootstrapCommands": ["if ($a) {", "}"],
    }));
    let expected = format!(
        "<powershell>\n\
         [string]$EKSBootstrapScriptFile = \"$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1\"\n\
         [string]$EKSClusterName = 'shop'\n\
         [string]$APIServerEndpoint = 'https://shop.eks.example'\n\
         [string]$Base64ClusterCA = 'Q0EgYnVuZGxlCg=='\n\
         [string]$ServiceCIDR = '10.100.0.0/16'\n\
         [string]$DNSClusterIP = '10.100.0.10'\n\
         [string]$KubeletExtraArgs = '--node-labels={LABELS} --max-pods=30'\n\
         . ([scriptblock]::Create('if ($a) {{\n}}'))\n\
         & $EKSBootstrapScriptFile -EKSClusterName $EKSClusterName \
         -APIServerEndpoint $APIServerEndpoint -Base64ClusterCA $Base64ClusterCA \
         -ServiceCIDR $ServiceCIDR -DNSClusterIP $DNSClusterIP \
         -KubeletExtraArgs $KubeletExtraArgs 3>&1 4>&1 5>&1 6>&1\n\
         </powershell>\n"
    );
    assert_eq!(document, expected);
}

#[test]
fn windows_override_takes_the_place_of_the_bootstrap() {
    let document = self_managed(json!({ "amiFamily": WINDOWS, "overrideBootstrapCommand": "mine" }));
    assert!(document.contains(&format!("$KubeletExtraArgsMap = @{{ 'node-labels' = '{LABELS}' }}\n")));
    assert!(document.ends_with(". ([scriptblock]::Create('mine'))\n</powershell>\n"));
    assert!(!document.contains("& $EKSBootstrapScriptFile"));
}

#[test]
fn ignition_bootstrap_runs_after_the_commands_and_knows_the_node() {
    let document = self_managed(json!({
        "ami": IMAGE, "bootstrapFormat": "ignition", "maxPodsPerNode": 9, "taints": [{ "key": "a" }],
        "preBootstrapCommands": ["first"], "overrideBootstrapCommand": "join",
    }));
    let files = ignition_files(&document);
    assert_eq!(files["/etc/eksup/bootstrap"], ("#!/bin/bash\njoin".to_owned(), 0o700));
    assert!(files["/etc/eksup/cluster.env"].0.starts_with("CLUSTER_NAME=\"shop\"\n"));
    let expected = format!(
        "CLUSTER_DNS=\"10.100.0.10\"\nNODE_LABELS=\"{LABELS}\"\nNODE_TAINTS=\"a=:NoSchedule\"\nMAX_PODS=\"9\"\n\
         KUBELET_EXTRA_ARGS=\"--node-labels={LABELS} --register-with-taints=a=:NoSchedule --max-pods=9\"\n"
    );
    assert_eq!(files["/etc/eksup/node.env"].0, expected);

    let contents = |name| ignition_unit(&document, name)["contents"].as_str().unwrap().to_owned();
    let (before, bootstrap) = (contents("eksup-pre-bootstrap.service"), contents("eksup-bootstrap.service"));
    assert!(before.contains("Before=eksup-bootstrap.service kubelet.service\n"));
    assert!(before.contains("ExecStart=-/etc/eksup/pre-bootstrap-0\n"));
    assert!(bootstrap.contains("EnvironmentFile=/etc/eksup/node.env\nExecStart=/etc/eksup/bootstrap\n"));
    assert!(!bootstrap.contains("Before="));
}

#[test]
fn ignition_starts_an_enabled_unit_that_has_no_install_section() {
    let bare = "[Service]\nExecStart=/bin/true\n";
    let units = json!([
        { "name": "bare.service", "content": bare },
        { "name": "off.service", "content": bare, "enabled": false },
        { "name": "whole.service", "content": UNIT },
    ]);
    let document = self_managed(json!({ "ami": IMAGE, "bootstrapFormat": "ignition", "systemdUnits": units }));
    let (wants, _) = &ignition_files(&document)["/etc/systemd/system/multi-user.target.d/eksup.conf"];
    assert_eq!(wants, "[Unit]\nWants=bare.service\n");
    assert_eq!(ignition_unit(&document, "off.service")["enabled"], false);
    assert_eq!(ignition_unit(&document, "whole.service")["enabled"], true);
}
