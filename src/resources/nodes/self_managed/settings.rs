//! The members of an Auto Scaling group that one call sets, apart from its sizes.

use aws_sdk_autoscaling::operation::create_auto_scaling_group::builders::CreateAutoScalingGroupFluentBuilder;
use aws_sdk_autoscaling::operation::update_auto_scaling_group::builders::UpdateAutoScalingGroupFluentBuilder;
use aws_sdk_autoscaling::types::{
    InstancesDistribution, LaunchTemplate, LaunchTemplateOverrides, LaunchTemplateSpecification, MixedInstancesPolicy,
};

use crate::aws::Aws;
use crate::identity::Tags;
use crate::plan::{Change, listed};
use crate::resources::nodes::Prepared;
use crate::resources::nodes::scaling::Scaling;
use crate::resources::nodes::template::Reference;
use crate::resources::text;

const LOWEST_PRICE: &str = "lowest-price";

pub(super) struct Settings {
    template_id: String,
    version: String,
    pub(super) subnets: Vec<String>,
    pub(super) mix: Option<Mix>,
    rebalances: bool,
    protects: bool,
    /// Zero for none.
    lifetime: i32,
}

/// A mixed instances policy, with AWS's defaults filled in.
pub(super) struct Mix {
    /// In order of preference.
    pub(super) types: Vec<String>,
    base: i32,
    percentage: i32,
    strategy: String,
    pools: Option<i32>,
    max_price: Option<f64>,
}

impl Mix {
    fn new(types: Vec<String>, stated: &InstancesDistribution) -> Self {
        let strategy = stated.spot_allocation_strategy().unwrap_or(LOWEST_PRICE);
        Self {
            types,
            base: stated.on_demand_base_capacity().unwrap_or(0),
            percentage: stated.on_demand_percentage_above_base_capacity().unwrap_or(100),
            strategy: strategy.to_owned(),
            pools: (strategy == LOWEST_PRICE).then(|| stated.spot_instance_pools().unwrap_or(2)),
            max_price: stated.spot_max_price().and_then(|price| price.parse().ok()),
        }
    }
}

impl Settings {
    pub(super) fn of(group: &Scaling) -> Self {
        let (live, policy) = (&group.live, group.live.mixed_instances_policy());
        let mixed = policy.and_then(MixedInstancesPolicy::launch_template);
        let template = live.launch_template().or(mixed.and_then(LaunchTemplate::launch_template_specification));
        let types = mixed.into_iter().flat_map(LaunchTemplate::overrides).filter_map(|it| it.instance_type.clone());
        let none = InstancesDistribution::builder().build();
        Self {
            template_id: text(template.and_then(|it| it.launch_template_id())),
            version: text(template.and_then(|it| it.version())),
            subnets: text(live.vpc_zone_identifier())
                .split(',')
                .map(|id| id.trim().to_owned())
                .filter(|id| !id.is_empty())
                .collect(),
            mix: policy.map(|policy| Mix::new(types.collect(), policy.instances_distribution().unwrap_or(&none))),
            rebalances: live.capacity_rebalance() == Some(true),
            protects: live.new_instances_protected_from_scale_in() == Some(true),
            lifetime: live.max_instance_lifetime().unwrap_or(0),
        }
    }

    pub(super) fn wanted(prepared: &Prepared, (id, version): Reference, subnets: Vec<String>) -> Self {
        let (group, stated) = (&prepared.group, prepared.group.instances_distribution.as_ref());
        let mix = stated.map(|mix| {
            let distribution = InstancesDistribution::builder()
                .set_on_demand_base_capacity(mix.on_demand_base_capacity)
                .set_on_demand_percentage_above_base_capacity(mix.on_demand_percentage_above_base_capacity)
                .set_spot_allocation_strategy(mix.spot_allocation_strategy.clone())
                .set_spot_instance_pools(mix.spot_instance_pools)
                .set_spot_max_price(mix.max_price.map(|price| price.to_string()));
            Mix::new(prepared.machine.types.clone(), &distribution.build())
        });
        Self {
            template_id: id.to_owned(),
            version: version.to_owned(),
            subnets,
            mix,
            rebalances: stated.and_then(|mix| mix.capacity_rebalance) == Some(true),
            protects: group.protect_from_scale_in == Some(true),
            lifetime: group.max_instance_lifetime.unwrap_or(0),
        }
    }

    pub(super) fn template(&self) -> Reference<'_> {
        (&self.template_id, &self.version)
    }

    /// Whether `new` rules out a subnet or an instance type that nodes may be using.
    pub(super) fn is_narrowed_by(&self, new: &Self) -> bool {
        let loses_type = |(old, new): (&Mix, &Mix)| old.types.iter().any(|name| !new.types.contains(name));
        self.subnets.iter().any(|id| !new.subnets.contains(id))
            || self.mix.as_ref().zip(new.mix.as_ref()).is_some_and(loses_type)
    }

    /// The On-Demand base and share.
    pub(super) fn purchases(&self) -> (i32, i32) {
        self.mix.as_ref().map_or((0, 100), |mix| (mix.base, mix.percentage))
    }

    fn fields(&self) -> Tags {
        let mix = self.mix.as_ref();
        let fields = [
            ("subnets", listed(&self.subnets)),
            ("instanceTypes", mix.map(|mix| mix.types.join(", "))),
            ("onDemandBaseCapacity", mix.map(|mix| mix.base.to_string())),
            ("onDemandPercentage", mix.map(|mix| mix.percentage.to_string())),
            ("spotAllocationStrategy", mix.map(|mix| mix.strategy.clone())),
            ("spotInstancePools", mix.and_then(|mix| mix.pools).map(|pools| pools.to_string())),
            ("maxPrice", mix.and_then(|mix| mix.max_price).map(|price| price.to_string())),
            ("capacityRebalance", Some(self.rebalances.to_string())),
            ("protectFromScaleIn", Some(self.protects.to_string())),
            ("maxInstanceLifetime", (self.lifetime > 0).then(|| self.lifetime.to_string())),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// Adds to `change` all that differs, but for the template.
    pub(super) fn diff(&self, change: Change, new: &Self) -> Change {
        change.diff_map("", &self.fields(), &new.fields())
    }

    /// A group names its template either directly or in its mix. In an update, an empty price clears the old one.
    fn launch(&self, no_price: Option<String>) -> (Option<LaunchTemplateSpecification>, Option<MixedInstancesPolicy>) {
        let template =
            LaunchTemplateSpecification::builder().launch_template_id(&self.template_id).version(&self.version).build();
        let Some(mix) = &self.mix else { return (Some(template), None) };
        let overrides = mix.types.iter().map(|name| LaunchTemplateOverrides::builder().instance_type(name).build());
        let distribution = InstancesDistribution::builder()
            .on_demand_base_capacity(mix.base)
            .on_demand_percentage_above_base_capacity(mix.percentage)
            .spot_allocation_strategy(&mix.strategy)
            .set_spot_instance_pools(mix.pools)
            .set_spot_max_price(mix.max_price.map(|price| price.to_string()).or(no_price));
        let mixed =
            LaunchTemplate::builder().launch_template_specification(template).set_overrides(Some(overrides.collect()));
        let policy =
            MixedInstancesPolicy::builder().launch_template(mixed.build()).instances_distribution(distribution.build());
        (None, Some(policy.build()))
    }

    pub(super) fn creation(&self, aws: &Aws, name: &str) -> CreateAutoScalingGroupFluentBuilder {
        let (template, policy) = self.launch(None);
        (aws.autoscaling.create_auto_scaling_group().auto_scaling_group_name(name))
            .set_launch_template(template)
            .set_mixed_instances_policy(policy)
            .vpc_zone_identifier(self.subnets.join(","))
            .capacity_rebalance(self.rebalances)
            .new_instances_protected_from_scale_in(self.protects)
            .set_max_instance_lifetime((self.lifetime > 0).then_some(self.lifetime))
    }

    pub(super) fn update(&self, aws: &Aws, name: &str) -> UpdateAutoScalingGroupFluentBuilder {
        let (template, policy) = self.launch(Some(String::new()));
        (aws.autoscaling.update_auto_scaling_group().auto_scaling_group_name(name))
            .set_launch_template(template)
            .set_mixed_instances_policy(policy)
            .vpc_zone_identifier(self.subnets.join(","))
            .capacity_rebalance(self.rebalances)
            .new_instances_protected_from_scale_in(self.protects)
            .max_instance_lifetime(self.lifetime)
    }
}
