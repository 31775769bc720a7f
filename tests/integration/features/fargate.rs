//! Fargate profiles, on a cluster with no other compute.

use super::*;

const SYSTEM: &str = "{name: system, selectors: [{namespace: kube-system}]}";
const APPS: &str = "{name: apps, selectors: [{namespace: shop, labels: {tier: web}}]}";

fn file(profiles: &[&str]) -> String {
    format!("{{availabilityZones: [us-west-2a, us-west-2b], fargateProfiles: [{}]}}", profiles.join(", "))
}

fn profiles(aws: &Account) -> Vec<String> {
    let listed = aws.call("eks", "ListFargateProfiles", json!({"clusterName": CLUSTER}));
    items(&listed["fargateProfileNames"]).iter().map(text).collect()
}

fn is_mapped(aws: &Account, role: &Value) -> (bool, bool) {
    let entries = items(&aws.call("eks", "ListAccessEntries", json!({"clusterName": CLUSTER}))["accessEntries"]);
    (entries.contains(role), aws.aws_auth("mapRoles").iter().any(|row| row["rolearn"] == *role))
}

#[test]
fn profiles_come_before_coredns_and_change_through_a_successor() {
    let aws = Account::new();
    let before = aws.inventory();
    aws.file(&file(&[SYSTEM])).up().never_says(&["does not wait"]);
    let calls = aws.calls();
    assert!(place(&calls, "DescribeFargateProfile", "system") < place(&calls, "CreateAddon", "coredns"));
    let dns = aws.addon_named("coredns");
    assert_eq!(
        (&dns["status"], &dns["configurationValues"]),
        (&json!("ACTIVE"), &json!(r#"{"computeType":"Fargate"}"#))
    );
    let role = calls.only("CreateFargateProfile")["podExecutionRoleArn"].take();
    assert_eq!(is_mapped(&aws, &role), (true, true));
    aws.assert_converged();

    let calls = aws.calls_during(|| aws.file(&file(&[SYSTEM, APPS])).up());
    assert_eq!(calls.edits().actions(), ["CreateFargateProfile"]);
    assert_eq!(calls.only("CreateFargateProfile")["podExecutionRoleArn"], role);

    let calls = aws.calls_during(|| aws.file(&file(&[SYSTEM, &APPS.replace("web", "api")])).up().says(&["restart"]));
    assert_eq!(calls.edits().actions(), ["CreateFargateProfile", "DeleteFargateProfile"]);
    assert_eq!(calls.only("DeleteFargateProfile")["fargateProfileName"], "apps");
    aws.assert_plan_empty();

    // The role and its access stay for profiles that a partial file leaves out, and go with the last.
    aws.file(&file(&[])).assert_plan_empty();
    let calls = aws.calls_during(|| aws.up_with("--prune"));
    assert!(calls.named("DeleteFargateProfile").iter().all(Call::succeeded), "two were deleted at once");
    assert_eq!(profiles(&aws), [] as [&str; 0]);
    assert_eq!((aws.has_role(&role), is_mapped(&aws, &role)), (false, (false, false)));

    let calls = aws.calls_during(|| aws.file(&file(&[SYSTEM, APPS])).up());
    assert!(
        calls.named("CreateFargateProfile").iter().all(|call| call.error.as_deref() != Some("ResourceInUseException"))
    );
    aws.down();
    aws.assert_inventory(&before);
}

#[test]
fn a_profile_needs_private_subnets_with_a_way_out() {
    let aws = Account::new();
    aws.file(&merged(&[&file(&[SYSTEM]), SMALL_NETWORK])).assert_refused("", &["fargateProfiles[0]", "NAT"]);

    let vpc = aws.existing_vpc();
    let public = format!("fargateProfiles: [{{name: a, selectors: [{{namespace: a}}], subnets: [{}]}}]", vpc.public[0]);
    aws.file(&merged(&[&vpc.yaml(), &public])).assert_refused("", &["fargateProfiles[0].subnets", "private"]);
}
