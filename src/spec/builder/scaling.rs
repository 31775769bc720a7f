//! Builders of how a group's instances come and go.

use super::{builders, setters, texts};
use crate::spec::file::{self, HookEntry, HookResult, Transition};

builders! {
    /// An Auto Scaling lifecycle hook. eksup never completes one: something of yours does, or it times out.
    LifecycleHook(HookEntry) => lifecycle_hook_name;
    /// A self-managed group's mix of instance types, On-Demand and Spot.
    InstancesDistribution(file::InstancesDistribution) => instance_types;
    /// EKS's repair of a managed group's unhealthy nodes.
    NodeRepair(file::NodeRepair) => enabled;
}

impl LifecycleHook {
    /// Holds each new instance before it enters service.
    pub fn on_launch(name: impl Into<String>) -> Self {
        Self::new(name.into(), Transition::Launching)
    }

    /// Holds each instance before it ends.
    pub fn on_terminate(name: impl Into<String>) -> Self {
        Self::new(name.into(), Transition::Terminating)
    }

    fn new(name: String, transition: Transition) -> Self {
        Self(HookEntry { lifecycle_hook_name: name, lifecycle_transition: Some(transition), ..Default::default() })
    }

    /// Notifies an SNS topic or SQS queue, with a role that Auto Scaling can assume.
    pub fn notify(mut self, target_arn: impl Into<String>, role_arn: impl Into<String>) -> Self {
        self.0.notification_target_arn = Some(target_arn.into());
        self.0.role_arn = Some(role_arn.into());
        self
    }

    setters! {
        /// How long it holds an instance, in whole seconds from 30 to 7200; an hour by default.
        heartbeat: seconds => heartbeat_timeout;
        /// What happens when that time is up; [`HookResult::Abandon`] by default.
        default_result: word(HookResult) => default_result;
        /// Text to include in each notification.
        notification_metadata: text => notification_metadata;
    }
}

impl InstancesDistribution {
    /// A mix of these instance types.
    pub fn new(instance_types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(file::InstancesDistribution { instance_types: texts(instance_types), ..Default::default() })
    }

    /// The most to pay for a Spot instance, in dollars an hour.
    pub fn max_price(mut self, dollars: f64) -> Self {
        // Zero is refused by `build`, which cannot see a number that JSON lacks.
        self.0.max_price = Some(if dollars.is_finite() { dollars } else { 0.0 });
        self
    }

    setters! {
        /// How many instances are always On-Demand.
        on_demand_base_capacity: count => on_demand_base_capacity;
        /// The On-Demand share of the rest, from 0 to 100.
        on_demand_percentage: count => on_demand_percentage_above_base_capacity;
        /// Such as `price-capacity-optimized`.
        spot_allocation_strategy: text => spot_allocation_strategy;
        /// How many pools the `lowest-price` strategy uses.
        spot_instance_pools: count => spot_instance_pools;
        /// Whether to replace Spot instances that are about to be reclaimed.
        capacity_rebalance: flag => capacity_rebalance;
    }
}

impl NodeRepair {
    /// Turns repair on.
    pub fn enabled() -> Self {
        Self(file::NodeRepair { enabled: Some(true), ..Default::default() })
    }

    /// Turns repair off.
    pub fn disabled() -> Self {
        Self(file::NodeRepair { enabled: Some(false), ..Default::default() })
    }

    setters! {
        /// Stops repairing above this many unhealthy nodes.
        max_unhealthy: count => max_unhealthy_node_threshold_count;
        /// Stops repairing above this share of the group.
        max_unhealthy_percentage: count => max_unhealthy_node_threshold_percentage;
        /// Repairs this many nodes at once.
        max_parallel: count => max_parallel_nodes_repaired_count;
        /// Repairs this share of the unhealthy nodes at once.
        max_parallel_percentage: count => max_parallel_nodes_repaired_percentage;
    }
}
