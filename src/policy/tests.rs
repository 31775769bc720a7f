use serde_json::json;

use super::*;

const SCOPE: Scope = Scope { partition: "aws", region: "us-west-2", account: "111122223333", cluster: "shop" };

fn group(fields: Value) -> Group {
    serde_json::from_value(fields).unwrap()
}

/// The same object with every switch on.
fn all_on<T: Default + serde::Serialize + serde::de::DeserializeOwned>() -> T {
    let switches = serde_json::to_value(T::default()).unwrap();
    let on = switches.as_object().unwrap().keys().map(|key| (key.clone(), true));
    serde_json::from_value(on.collect()).unwrap()
}

fn fullest_node_role(scope: &Scope, cni: Cni) -> Permissions {
    let mut group = Group::default();
    group.iam.with_addon_policies = all_on();
    node_role(scope, &group, Some(cni))
}

fn names(role: &Permissions) -> Vec<&str> {
    role.managed.iter().map(|arn| arn.split_once(":policy/").unwrap().1).collect()
}

#[test]
fn default_node_role_has_the_cni_policy_unless_the_cni_has_a_role() {
    let role = |cni| node_role(&SCOPE, &Group::default(), cni);
    let base = [REGISTRY_PULL, "AmazonEKSWorkerNodePolicy", "AmazonSSMManagedInstanceCore"];
    assert_eq!(names(&role(None)), base);
    assert!(names(&role(Some(Cni::Ipv4))).contains(&"AmazonEKS_CNI_Policy"));
    assert_eq!(names(&role(Some(Cni::Ipv6))), base);
    assert_eq!(role(Some(Cni::Ipv6)).inline, cni(&SCOPE, Cni::Ipv6).inline);
}

#[test]
fn listed_policies_replace_the_defaults_but_images_can_still_be_pulled() {
    let role = |arn| node_role(&SCOPE, &group(json!({ "iam": { "attachPolicyARNs": [arn] } })), Some(Cni::Ipv4));
    assert_eq!(names(&role("arn:aws:iam::111122223333:policy/mine")), ["mine", REGISTRY_PULL]);
    let read_only = role("arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly");
    assert_eq!(names(&read_only), ["AmazonEC2ContainerRegistryReadOnly"]);
}

#[test]
fn enable_ssm_decides_whatever_the_defaults() {
    let has_ssm = |fields| names(&node_role(&SCOPE, &group(fields), None)).contains(&"AmazonSSMManagedInstanceCore");
    let iam = json!({ "attachPolicyARNs": ["arn:aws:iam::111122223333:policy/mine"] });
    assert!(has_ssm(json!({ "iam": iam, "ssh": { "enableSsm": true } })));
    assert!(!has_ssm(json!({ "ssh": { "enableSsm": false } })));
}

#[test]
fn every_switch_grants_something() {
    let plain = node_role(&SCOPE, &Group::default(), None);
    for key in json!(AddonPolicies::default()).as_object().unwrap().keys() {
        let group = group(json!({ "iam": { "withAddonPolicies": { key: true } } }));
        assert_ne!(node_role(&SCOPE, &group, None), plain, "{key}");
    }
    assert_eq!(workload(&SCOPE, &[], None, &WellKnownPolicies::default()), Permissions::default());
    for key in json!(WellKnownPolicies::default()).as_object().unwrap().keys() {
        let well_known = serde_json::from_value(json!({ key: true })).unwrap();
        assert_ne!(workload(&SCOPE, &[], None, &well_known), Permissions::default(), "{key}");
    }
}

#[test]
fn all_addon_policies_at_once_fit_the_default_quotas() {
    let cluster = "c".repeat(100);
    let scope = Scope { partition: "aws-us-gov", cluster: &cluster, ..SCOPE };
    for cni in [Cni::Ipv4, Cni::Ipv6] {
        let role = fullest_node_role(&scope, cni);
        assert_eq!(over_limit(&role), None);
        assert!(role.managed.len() <= 10);
    }
}

#[test]
fn every_arn_is_in_the_callers_partition() {
    let scope = Scope { partition: "aws-cn", ..SCOPE };
    let roles = [
        fullest_node_role(&scope, Cni::Ipv4),
        cluster_role(&scope, true, true, None),
        auto_mode_node_role(&scope),
        fargate_role(&scope, Cni::Ipv6),
        workload(&scope, &[], None, &all_on()),
    ];
    let text = format!("{roles:?}{}", trust::fargate(&scope));
    assert_eq!(text.matches("arn:").count(), text.matches("arn:aws-cn:").count());
    assert_eq!(trust::nodes(&scope)["Statement"][0]["Principal"]["Service"], "ec2.amazonaws.com.cn");
}

#[test]
fn cluster_role_grows_with_its_features() {
    assert_eq!(names(&cluster_role(&SCOPE, false, false, None)), ["AmazonEKSClusterPolicy"]);
    let key = "arn:aws:kms:us-west-2:111122223333:key/1";
    let role = cluster_role(&SCOPE, true, true, Some(key));
    assert_eq!(role.managed.len(), 6);
    assert_eq!(role.inline["eksup-secrets-encryption"]["Statement"][0]["Resource"], json!([key]));
}

#[test]
fn autoscaler_resizes_only_this_clusters_groups() {
    let role = workload(&SCOPE, &[], None, &WellKnownPolicies { auto_scaler: true, ..Default::default() });
    let resize = &role.inline["eksup-cluster-autoscaler"]["Statement"][1];
    assert_eq!(resize["Action"][0], "autoscaling:SetDesiredCapacity");
    let expected = json!({ "StringEquals": { "aws:ResourceTag/kubernetes.io/cluster/shop": "owned" } });
    assert_eq!(resize["Condition"], expected);
}

#[test]
fn users_inline_policy_survives_a_clash_of_names() {
    let own = json!({ "Statement": [] });
    let well_known = WellKnownPolicies { external_dns: true, ..Default::default() };
    let role = workload(&SCOPE, &[], Some(("eksup-external-dns", own.as_object().unwrap())), &well_known);
    assert_eq!((role.inline.len(), &role.inline["eksup-external-dns"]), (2, &own));
}

#[test]
fn addons_with_a_default_role_have_a_known_service_account() {
    for (addon, policy) in [
        ("VPC-CNI", "AmazonEKS_CNI_Policy"),
        ("aws-ebs-csi-driver", "service-role/AmazonEBSCSIDriverPolicy"),
        ("aws-efs-csi-driver", "service-role/AmazonEFSCSIDriverPolicy"),
    ] {
        assert_eq!(names(&addon_default(&SCOPE, addon, Cni::Ipv4).unwrap()), [policy]);
        assert_eq!(addon_service_account(addon).unwrap().0, "kube-system");
    }
    assert_eq!(addon_default(&SCOPE, "coredns", Cni::Ipv4), None);
}

#[test]
fn web_identity_matches_a_subject_exactly_unless_it_is_a_pattern() {
    let condition =
        |subject| trust::web_identity("arn", "https://oidc.example/id/1", subject)["Statement"][0]["Condition"].take();
    let (aud, sub, sts) = ("oidc.example/id/1:aud", "oidc.example/id/1:sub", "sts.amazonaws.com");
    assert_eq!(condition(None), json!({ "StringEquals": { aud: sts } }));
    assert_eq!(
        condition(Some(("apps", "web"))),
        json!({ "StringEquals": { aud: sts, sub: "system:serviceaccount:apps:web" } })
    );
    assert_eq!(
        condition(Some(("apps", "web-*"))),
        json!({ "StringEquals": { aud: sts }, "StringLike": { sub: "system:serviceaccount:apps:web-*" } })
    );
}

#[test]
fn sessions_are_tagged_for_auto_mode_and_pod_identity() {
    let mut chained = Permissions::default();
    chained.allow_assuming("arn");
    for policy in [trust::cluster(true), trust::pod_identity(), chained.inline["eksup-target-role"].clone()] {
        assert_eq!(policy["Statement"][0]["Action"], json!(["sts:AssumeRole", "sts:TagSession"]));
    }
    assert_eq!(trust::cluster(false)["Statement"][0]["Action"], "sts:AssumeRole");
}

#[test]
fn documents_are_compared_by_meaning() {
    let sent =
        json!({ "Statement": [{ "Action": ["a", "b"], "Resource": ["*"], "Condition": { "x": true, "y": 1 } }] });
    let read = json!({ "Statement": { "Sid": "", "Resource": "*", "Action": ["b", "a", "a"], "Condition": { "x": "true", "y": ["1"] } } });
    assert!(same_document(&sent, &read));
    for (key, value) in [("Action", json!("a")), ("Effect", json!("Deny")), ("Resource", json!([]))] {
        let mut other = read.clone();
        other["Statement"][key] = value;
        assert!(!same_document(&sent, &other), "{key}");
    }
}

#[test]
fn limits_are_named_once_they_are_passed() {
    let inline =
        |size| Permissions { inline: [("a".to_owned(), json!("x ".repeat(size)))].into(), ..Default::default() };
    assert_eq!(over_limit(&inline(10_238)), None);
    assert!(over_limit(&inline(10_239)).unwrap().contains("10241 characters"));
    let managed = |count| Permissions {
        managed: (0..count).map(|number: u8| number.to_string()).collect(),
        ..Default::default()
    };
    assert_eq!(over_limit(&managed(20)), None);
    assert!(over_limit(&managed(21)).unwrap().contains("21 managed policies"));
}
