use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use crate::spec::*;

/// Fields that say nothing which the builders cannot say another way.
const FILE_ONLY: [(&str, &str); 6] = [
    ("apiVersion", "the file's header"),
    ("kind", "the file's header"),
    ("vpc.securityGroup", "one of `controlPlaneSecurityGroupIDs`"),
    ("iamIdentityMappings.noDuplicateARNs", "always so"),
    ("nodeGroups.containerRuntime", "has one value"),
    ("nodeGroups.iam.withAddonPolicies.albIngress", "the former name of `awsLoadBalancerController`"),
];

/// Collects the paths of the schema's fields that `values` leave unset.
fn find_unset(schema: &Value, values: &[&Value], path: &str, unset: &mut BTreeSet<String>) {
    let members = || values.iter().filter_map(|value| value.as_object()).flat_map(|map| map.values());
    if let Some(inner) = schema["anyOf"].get(0) {
        find_unset(inner, values, path, unset);
    } else if let Some(properties) = schema["properties"].as_object() {
        for (key, field) in properties {
            let values: Vec<_> = values.iter().map(|value| &value[key]).collect();
            find_unset(field, &values, &key_path(path, key), unset);
        }
    } else if let Some(item) = schema.get("items") {
        let items: Vec<_> = values.iter().filter_map(|value| value.as_array()).flatten().collect();
        find_unset(item, &items, path, unset);
    } else if schema["additionalProperties"].is_object() {
        find_unset(&schema["additionalProperties"], &members().collect::<Vec<_>>(), path, unset);
    } else if values.iter().all(|value| value.is_null() || **value == false || **value == "") {
        unset.insert(path.to_owned());
    }
}

macro_rules! with_every_well_known_policy {
    ($builder:expr) => {{
        use WellKnownPolicy::*;
        [CertManager, ClusterAutoscaler, EbsCsi, EfsCsi, ExternalDns, ImageBuilder, LoadBalancerController]
            .into_iter()
            .fold($builder, |builder, policy| builder.well_known_policy(policy))
            .role_arn("x")
            .policy_arn("x")
            .inline_policy("a: b")
            .permissions_boundary("x")
            .tag("k", "v")
    }};
}

fn full_self_managed_group() -> SelfManagedNodeGroup {
    use NodePolicy::*;
    let policies = [
        AppMesh,
        AppMeshPreview,
        CertManager,
        CloudWatch,
        ClusterAutoscaler,
        EbsCsi,
        EfsCsi,
        ExternalDns,
        FsxCsi,
        ImageBuilder,
        LoadBalancerController,
        XRay,
    ];
    let hook = LifecycleHook::on_launch("x")
        .heartbeat(Duration::from_secs(60))
        .default_result(HookResult::Continue)
        .notify("x", "x")
        .notification_metadata("x");
    let mix = InstancesDistribution::new(["x"])
        .max_price(1.0)
        .on_demand_base_capacity(1)
        .on_demand_percentage(1)
        .spot_allocation_strategy("x")
        .spot_instance_pools(1)
        .capacity_rebalance(true);
    let volume =
        Volume::new("x").size(1).snapshot("x").volume_type("x").encrypted(true).kms_key("x").iops(1).throughput(1);
    policies
        .into_iter()
        .fold(SelfManagedNodeGroup::new("x"), SelfManagedNodeGroup::node_policy)
        .instance_type("x")
        .size(1..=2)
        .desired_capacity(1)
        .max_unavailable(1)
        .max_unavailable_percentage(1)
        .label("k", "v")
        .tag("k", "v")
        .taint("k", "v", TaintEffect::NoExecute)
        .propagate_asg_tags(true)
        .lifecycle_hook(hook)
        .suspend_processes(["x"])
        .private_networking(true)
        .availability_zones(["x"])
        .subnets(["x"])
        .security_group("x")
        .shared_security_group(true)
        .local_security_group(true)
        .efa(true)
        .placement_group("x")
        .role_arn("x")
        .role_name("x")
        .permissions_boundary("x")
        .policy_arn("x")
        .inline_policy("a: b")
        .session_manager(true)
        .ssh(Ssh::key_pair("x").source_security_groups(["x"]))
        .disable_imds_v1(true)
        .disable_pod_imds(true)
        .ami_family(AmiFamily::Bottlerocket)
        .ami("x")
        .instance_name("x")
        .instance_prefix("x")
        .detailed_monitoring(true)
        .ebs_optimized(true)
        .volume_size(1)
        .volume_type("x")
        .volume_device("x")
        .volume_encrypted(true)
        .volume_kms_key("x")
        .volume_iops(1)
        .volume_throughput(1)
        .additional_volume(volume)
        .max_pods_per_node(1)
        .pre_bootstrap_command("x")
        .override_bootstrap_command("x")
        .file(BootFile::new("x", "x").mode(0o600))
        .systemd_unit(SystemdUnit::new("x", "x").enabled(true))
        .bottlerocket_admin_container(true)
        .bottlerocket_settings("a: b")
        .instances_distribution(mix)
        .instance_profile_arn("x")
        .kubelet_extra_config("a: b")
        .bootstrap_format(BootstrapFormat::Ignition)
        .protect_from_scale_in(true)
        .target_group_arn("x")
        .max_instance_lifetime(Duration::from_secs(1))
        .collect_metrics(["x"])
}

fn full_cluster() -> ClusterSpecBuilder {
    let subnet = Subnet::with_id("x").zone("x").cidr("x");
    let vpc = Vpc::new()
        .id("x")
        .cidr("x")
        .nat(NatMode::Single)
        .public_subnet("a", subnet.clone())
        .private_subnet("b", subnet)
        .auto_allocate_ipv6(true)
        .public_access(true)
        .private_access(true)
        .public_access_cidrs(["x"])
        .control_plane_security_groups(["x"])
        .control_plane_subnets(["x"])
        .control_plane_on_private_subnets(true)
        .control_plane_egress_mode("x")
        .shared_node_security_group("x")
        .manage_shared_node_security_group_rules(true);
    let identity = with_every_well_known_policy!(PodIdentity::new("x", "x"))
        .create_service_account(true)
        .role_name("x")
        .inline_policy_name("x")
        .target_role_arn("x")
        .disable_session_tags(true);
    let account = with_every_well_known_policy!(ServiceAccount::new("x", "x"))
        .label("k", "v")
        .annotation("k", "v")
        .role_name("x")
        .role_only(true)
        .subject_pattern("x");
    let addon = with_every_well_known_policy!(Addon::new("x"))
        .version("x")
        .configuration_values("x")
        .resolve_conflicts(ResolveConflicts::None)
        .namespace("x")
        .pod_identity(identity.clone())
        .recommended_pod_identities(true);
    let entry = AccessEntry::new("x")
        .entry_type(AccessEntryType::Ec2)
        .username("x")
        .group("x")
        .policy(AccessPolicy::in_namespaces("x", ["x"]));
    let repair =
        NodeRepair::enabled().max_unhealthy(1).max_unhealthy_percentage(1).max_parallel(1).max_parallel_percentage(1);
    let managed = ManagedNodeGroup::new("x")
        .instance_types(["x"])
        .spot(true)
        .release_version("x")
        .launch_template("x")
        .launch_template_version(1)
        .node_repair(repair)
        .ssh(Ssh::public_key("x"));
    ClusterSpec::builder("x")
        .region("x")
        .version("x")
        .force_update_version(true)
        .account_id("x")
        .owner("x")
        .annotation("k", "v")
        .tag("k", "v")
        .existing_cluster(true)
        .deletion_protection(true)
        .support_type(SupportType::Standard)
        .zonal_shift(true)
        .logging([LogType::Api])
        .log_retention_days(1)
        .secrets_key_arn("x")
        .auto_mode(AutoMode::enabled().node_pools(["x"]).role_arn("x").permissions_boundary("x"))
        .availability_zones(["x"])
        .vpc(vpc)
        .ip_family(IpFamily::Ipv6)
        .service_ipv4_cidr("x")
        .private_cluster(true)
        .skip_endpoint_creation(true)
        .additional_endpoint_services(["x"])
        .service_role_arn("x")
        .service_role_permissions_boundary("x")
        .vpc_resource_controller_policy(true)
        .fargate_role_arn("x")
        .fargate_role_permissions_boundary("x")
        .oidc_provider(true)
        .service_account(account)
        .pod_identity(identity)
        .authentication_mode(AuthenticationMode::Api)
        .creator_is_admin(true)
        .manage_aws_auth(true)
        .access_entry(entry)
        .identity_mapping(IdentityMapping::principal("x").username("x").group("x"))
        .identity_mapping(IdentityMapping::account("x"))
        .addon(addon)
        .disable_default_addons(true)
        .recommended_pod_identities(true)
        .fargate_profile(
            FargateProfile::new("x").selector_with_labels("x", [("k", "v")]).subnets(["x"]).role_arn("x").tag("k", "v"),
        )
        .managed_node_group(managed)
        .managed_node_group(ManagedNodeGroup::new("y").ssh(Ssh::public_key_file("x")))
        .self_managed_node_group(full_self_managed_group())
}

#[test]
fn builders_set_every_field_of_the_schema() {
    let mut file = full_cluster().0;
    // The two kinds of group share one shape, so they are judged together.
    file.node_groups.append(&mut file.managed_node_groups);
    let mut unset = BTreeSet::new();
    find_unset(&field_schema(), &[&serde_json::to_value(file).unwrap()], "", &mut unset);
    unset.retain(|path| !path.starts_with("managedNodeGroups"));
    assert_eq!(unset, FILE_ONLY.iter().map(|(path, _)| path.to_string()).collect());
}

#[test]
fn builder_problems_name_the_field_and_no_line() {
    let error = full_cluster().build().unwrap_err();
    assert!(error.problems().len() > 50);
    assert!(error.problems().iter().all(|problem| problem.field().is_some() && problem.line().is_none()));
}

#[test]
fn document_that_does_not_parse_is_reported_by_build() {
    let group = SelfManagedNodeGroup::new("a").inline_policy("{").kubelet_extra_config("[1]");
    let error = ClusterSpec::builder("shop").self_managed_node_group(group).build().unwrap_err();
    let fields: Vec<_> = error.problems().iter().filter_map(|problem| problem.field()).collect();
    assert_eq!(fields, ["nodeGroups[0].iam.attachPolicy", "nodeGroups[0].kubeletExtraConfig"]);
    assert!(error.to_string().contains("neither JSON nor YAML"));
}

#[test]
fn numbers_beyond_aws_are_refused_not_wrapped() {
    let group = SelfManagedNodeGroup::new("a")
        .lifecycle_hook(LifecycleHook::on_launch("h").heartbeat(Duration::MAX))
        .instances_distribution(InstancesDistribution::new(["m5.large"]).max_price(f64::NAN))
        .volume_size(u32::MAX);
    let error = ClusterSpec::builder("shop").self_managed_node_group(group).build().unwrap_err();
    assert_eq!(error.problems().len(), 3, "{error}");
}

#[test]
fn debug_shows_no_script_file_or_key() {
    let file = BootFile::new("/etc/token", "hunter2");
    let ssh = Ssh::public_key("ssh-rsa hunter2");
    let group = ManagedNodeGroup::new("a").pre_bootstrap_command("hunter2").file(file.clone()).ssh(ssh.clone());
    let builder = ClusterSpec::builder("shop").managed_node_group(group.clone());
    let shown = format!("{file:?} {ssh:?} {group:?} {builder:?} {:?}", builder.clone().build().unwrap());
    assert!(shown.contains("shop") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn spec_can_be_shared_between_threads() {
    fn assert_shareable<T: Clone + Send + Sync + 'static>() {}
    assert_shareable::<ClusterSpec>();
    assert_shareable::<ClusterSpecBuilder>();
}
