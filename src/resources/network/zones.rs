//! Choosing availability zones, the same way every time.

use std::collections::BTreeSet;
use std::sync::Arc;

use aws_sdk_ec2::types::LocationType;

use crate::aws::{Paged, Read};
use crate::error::Result;
use crate::resources::{Job, ec2, text};

/// EKS runs no control plane in these. Zone names differ between accounts; ids do not.
pub(super) const REFUSED_ZONE_IDS: [&str; 3] = ["use1-az3", "usw1-az2", "cac1-az3"];

/// Which of the spec's instance types each zone offers.
pub(in crate::resources) struct Offerings(BTreeSet<(String, String)>);

impl Offerings {
    pub(in crate::resources) async fn read(job: &Job) -> Result<Arc<Self>> {
        job.once("offerings", async {
            let types = job.instance_types();
            if types.is_empty() {
                return Ok(Self(BTreeSet::new()));
            }
            let request = (job.aws.ec2.describe_instance_type_offerings())
                .location_type(LocationType::AvailabilityZone)
                .filters(ec2::filter("instance-type", types));
            let offers = request.all(&job.aws, |page| page.instance_type_offerings).await?;
            let pairs =
                offers.iter().map(|offer| (text(offer.location()), text(offer.instance_type().map(AsRef::as_ref))));
            Ok(Self(pairs.collect()))
        })
        .await
    }

    pub(in crate::resources) fn has_any(&self, zone: &str, types: &[String]) -> bool {
        types.iter().any(|name| self.0.contains(&(zone.to_owned(), name.clone())))
    }
}

/// The zones of our VPC: the file's, else those that it was built in, else the best on offer.
pub(super) async fn choose(job: &Job, built: &[String]) -> Result<Vec<String>> {
    let stated = &job.file().availability_zones;
    if let Some(dropped) = built.iter().find(|zone| !stated.is_empty() && !stated.contains(zone)) {
        let message = format!("zone {dropped} cannot be dropped: EKS fixes a cluster's zones at creation");
        job.refuse_at("availabilityZones", message, "keep it, and name the zones to use in each node group")?;
    }
    let added: Vec<String> = stated.iter().filter(|zone| !built.contains(zone)).cloned().collect();
    if !added.is_empty() {
        job.check("the zones", check_usable(job, &added)).await?;
    }
    if !built.is_empty() || !added.is_empty() {
        return Ok([built, &added].concat());
    }
    let chosen = job.choose("zones", async { Ok(best(job).await?.join(" ")) }).await?;
    Ok(chosen.split_whitespace().map(str::to_owned).collect())
}

async fn usable(job: &Job) -> Result<BTreeSet<String>> {
    let zones = job.aws.ec2.describe_availability_zones().read(&job.aws).await?.availability_zones;
    let usable = zones.into_iter().flatten().filter(|zone| {
        zone.zone_type() == Some("availability-zone")
            && zone.state().is_some_and(|state| state.as_str() == "available")
            && !REFUSED_ZONE_IDS.contains(&zone.zone_id().unwrap_or_default())
    });
    Ok(usable.filter_map(|zone| zone.zone_name).collect())
}

async fn check_usable(job: &Job, zones: &[String]) -> Result<()> {
    let usable = usable(job).await?;
    let hint = format!("choose among {}", Vec::from_iter(usable.clone()).join(", "));
    for zone in zones.iter().filter(|zone| !usable.contains(*zone)) {
        job.refuse_at("availabilityZones", format!("EKS cannot use zone {zone} in {}", job.identity.region), &hint)?;
    }
    Ok(())
}

/// Zones that groups name, then those that can run the most groups, then by name.
async fn best(job: &Job) -> Result<Vec<String>> {
    let (usable, offerings) = futures::try_join!(usable(job), Offerings::read(job))?;
    let groups = || job.file().groups().map(|(_, group)| group);
    let named = |zone: &String| groups().any(|group| group.availability_zones.contains(zone));
    let lacking =
        |zone: &String| groups().filter(|group| !offerings.has_any(zone, &group.all_instance_types())).count();
    let usual = if job.identity.region == "us-east-1" { 2 } else { 3 };
    let mut zones = Vec::from_iter(usable);
    let count = zones.iter().filter(|zone| named(zone)).count().max(usual);
    zones.sort_by_key(|zone| (!named(zone), lacking(zone)));
    zones.truncate(count);
    zones.sort();
    if zones.len() < 2 {
        let message = format!("EKS needs two zones, and this account has {} in {}", zones.len(), job.identity.region);
        job.refuse_at("metadata.region", message, "choose another region")?;
    }
    Ok(zones)
}
