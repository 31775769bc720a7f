//! Security groups, and our rules in them. Each rule carries our tags, so other people's stay.

use aws_sdk_ec2::types::{IpPermission, IpRange, Ipv6Range, SecurityGroup, SecurityGroupRule, UserIdGroupPair};

use crate::aws::{Aws, Write};
use crate::error::Result;
use crate::identity::{Part, Tags};
use crate::plan::{Kind, PENDING};
use crate::resources::Job;
use crate::resources::ec2::{self, Object, Want};

pub(in crate::resources) async fn ensure(job: &Job, part: &Part, vpc_id: &str, tags: &Tags) -> Result<String> {
    let name = job.identity.name(part);
    let want = Want::<SecurityGroup>::new(job, Kind::SecurityGroup.named(&name).create(), part.clone(), tags).await?;
    let request = |tags| {
        let request = job.aws.ec2.create_security_group().vpc_id(vpc_id).group_name(&name);
        request.description(job.identity.role_description()).tag_specifications(tags)
    };
    Ok(want.ensure(job, request, |reply| reply.group_id).await?.id)
}

/// One rule. `peer` is a security group's id or an address range.
pub(in crate::resources) struct Rule<'a> {
    /// What the plan calls it; unique within its part.
    pub(in crate::resources) purpose: String,
    pub(in crate::resources) group: &'a str,
    pub(in crate::resources) peer: &'a str,
    /// A range of TCP ports, or all traffic.
    pub(in crate::resources) ports: Option<(i32, i32)>,
    pub(in crate::resources) outbound: bool,
}

impl<'a> Rule<'a> {
    pub(in crate::resources) fn inbound(
        purpose: impl Into<String>,
        group: &'a str,
        peer: &'a str,
        ports: Option<(i32, i32)>,
    ) -> Self {
        Self { purpose: purpose.into(), group, peer, ports, outbound: false }
    }

    fn is(&self, live: &SecurityGroupRule) -> bool {
        let ports = match live.ip_protocol() {
            Some("-1") => None,
            Some("tcp") => live.from_port().zip(live.to_port()),
            _ => return false,
        };
        live.group_id() == Some(self.group)
            && live.is_egress() == Some(self.outbound)
            && peer_of(live) == Some(self.peer)
            && ports == self.ports
    }

    fn permission(&self) -> IpPermission {
        let permission = IpPermission::builder()
            .ip_protocol(if self.ports.is_some() { "tcp" } else { "-1" })
            .set_from_port(self.ports.map(|(from, _)| from))
            .set_to_port(self.ports.map(|(_, to)| to));
        let description = format!("eksup: {}", self.purpose);
        match self.peer {
            group if group.starts_with("sg-") => permission
                .user_id_group_pairs(UserIdGroupPair::builder().group_id(group).description(description).build()),
            range if range.contains(':') => {
                permission.ipv6_ranges(Ipv6Range::builder().cidr_ipv6(range).description(description).build())
            }
            range => permission.ip_ranges(IpRange::builder().cidr_ip(range).description(description).build()),
        }
        .build()
    }
}

pub(in crate::resources) fn peer_of(rule: &SecurityGroupRule) -> Option<&str> {
    rule.referenced_group_info().and_then(|peer| peer.group_id()).or(rule.cidr_ipv4()).or(rule.cidr_ipv6())
}

/// Adds the `rules` that are missing. The sweep removes those of `part` that are no longer wanted.
pub(in crate::resources) async fn ensure_rules(job: &Job, part: &Part, rules: &[Rule<'_>]) -> Result<()> {
    let aws = &job.aws;
    job.claims().describes(part);
    for rule in rules {
        if rule.group != PENDING {
            let in_group = job.once(rule.group, ec2::with::<SecurityGroupRule>(aws, "group-id", rule.group)).await?;
            if let Some(live) = in_group.iter().find(|live| rule.is(live)) {
                job.claims().uses(Kind::SecurityGroupRule, &live.id());
                continue;
            }
        }
        let change = Kind::SecurityGroupRule.named(format!("{}: {}", part.as_str(), rule.purpose)).create();
        job.edit(change, async {
            let tags = ec2::tag_specification(SecurityGroupRule::TYPE, &job.identity.tags(part, &Tags::new()));
            if rule.outbound {
                let request = aws.ec2.authorize_security_group_egress().group_id(rule.group);
                request.ip_permissions(rule.permission()).tag_specifications(tags).create(aws).await?;
            } else {
                let request = aws.ec2.authorize_security_group_ingress().group_id(rule.group);
                request.ip_permissions(rule.permission()).tag_specifications(tags).create(aws).await?;
            }
            Ok(())
        })
        .await?;
    }
    Ok(())
}

pub(crate) async fn delete_rule(aws: &Aws, id: &str) -> Result<()> {
    for rule in ec2::with::<SecurityGroupRule>(aws, "security-group-rule-id", id).await? {
        revoke(aws, &rule).await?;
    }
    Ok(())
}

pub(in crate::resources) async fn revoke(aws: &Aws, rule: &SecurityGroupRule) -> Result<()> {
    let group = rule.group_id.clone();
    if rule.is_egress() == Some(true) {
        aws.ec2.revoke_security_group_egress().set_group_id(group).security_group_rule_ids(rule.id()).delete(aws).await
    } else {
        aws.ec2.revoke_security_group_ingress().set_group_id(group).security_group_rule_ids(rule.id()).delete(aws).await
    }
}
