//! EKS add-ons.

use serde_json::Value;

use super::aws::Arn;
use super::field::{Field, distinct_by, made_of};
use super::{iam, tags, workload};
use crate::spec::document;
use crate::yaml::Scalars;

const MAX_CONFIGURATION_VALUES: usize = 50_000;
const MAX_CONFIGURATION_FAULTS: usize = 5;
/// What gives an add-on a role through OIDC.
const OIDC_ROLE: [&str; 4] = ["serviceAccountRoleARN", "attachPolicyARNs", "attachPolicy", "wellKnownPolicies"];

pub(super) fn check(root: &Field) {
    let addons = root.get("addons");
    for addon in addons.items() {
        check_addon(&addon);
        check_roles(root, &addon);
    }
    check_configurations(&addons);
    distinct_by(&addons, "name");
}

fn check_addon(addon: &Field) {
    addon.get("name").required().eks_name(100);
    addon.get("version").must_be("a version such as v1.19.2-eksbuild.1, or `latest`", |text| {
        let number = text.strip_prefix('v').unwrap_or(text);
        text.eq_ignore_ascii_case("latest")
            || number.starts_with(|c: char| c.is_ascii_digit()) && made_of(number, ".-+_")
    });
    addon.get("namespaceConfig.namespace").namespace();
    tags::check_with_clusters(&addon.get("tags"));
}

/// Each text may expand to as much as a whole file, so together they get one budget.
fn check_configurations(addons: &Field) {
    let (mut values_read, mut faults) = (0, 0);
    for field in addons.items().iter().map(|addon| addon.get("configurationValues")) {
        let Some(text) = field.text() else { continue };
        match document::parse(text, Scalars::Typed) {
            Ok(document) => values_read += document.values().map(count_values).sum::<usize>(),
            Err(reason) => {
                field.refuse(reason);
                faults += 1;
            }
        }
        if values_read > MAX_CONFIGURATION_VALUES {
            return field
                .refuse(format!("brings the add-ons' configuration to more than {MAX_CONFIGURATION_VALUES} values"));
        }
        if faults == MAX_CONFIGURATION_FAULTS {
            return;
        }
    }
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(entries) => entries.values().map(count_values).sum(),
        _ => 0,
    }
}

fn check_roles(root: &Field, addon: &Field) {
    addon.excludes("podIdentityAssociations", &OIDC_ROLE);
    addon.excludes("podIdentityAssociations", &["permissionsBoundary", "useDefaultPodIdentityAssociations"]);
    addon.excludes("useDefaultPodIdentityAssociations", &OIDC_ROLE);
    addon.excludes(
        "serviceAccountRoleARN",
        &["attachPolicyARNs", "attachPolicy", "wellKnownPolicies", "permissionsBoundary"],
    );
    if root.get("iam.withOIDC").is_false() {
        addon.forbid(&OIDC_ROLE, workload::NEEDS_OIDC);
    }
    addon.get("serviceAccountRoleARN").arn(Arn::OwnRole);
    addon.get("permissionsBoundary").arn(Arn::Policy);
    iam::check_policy_arns(&addon.get("attachPolicyARNs"));
    iam::check_inline_policy(&addon.get("attachPolicy"));

    let identities = addon.get("podIdentityAssociations");
    for identity in identities.items() {
        identity.forbid(
            &["createServiceAccount", "targetRoleARN", "disableSessionTags"],
            "cannot be set on an add-on's pod identity",
        );
        identity.excludes("roleARN", &["tags"]);
        workload::check_pod_identity(&identity);
    }
    distinct_by(&identities, "serviceAccountName");
}
