//! Running a file of this folder, once the things that it names as `${kind name}` exist.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use serde_yaml::Value as Yaml;

use super::traces::{Run, Trace, comparable, each_field, own_trace, transcript};
use super::*;

const PUBLIC_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";

pub struct Fixtures<'a> {
    aws: &'a Account,
    schema: &'a Value,
    vpc: OnceCell<ExistingVpc>,
    made: RefCell<HashMap<String, String>>,
}

impl<'a> Fixtures<'a> {
    pub fn new(aws: &'a Account, schema: &'a Value) -> Self {
        Self { aws, schema, vpc: OnceCell::new(), made: RefCell::default() }
    }

    /// Brings the cluster to the `fragments`, joined as text, and checks that one run was enough.
    pub fn up(&self, fragments: &[&str], flags: &str) -> Run {
        let marked: Yaml = serde_yaml::from_str(&self.filled(&fragments.concat())).unwrap();
        self.write(&marked, None);
        let sent = transcript(&self.aws.calls_during(|| self.aws.up_with(flags)).edits());
        self.aws.try_plan(&format!("--detailed-exitcode {flags}")).ok();

        let mut claims = Vec::new();
        each_field(&mut marked.clone(), self.schema, "", &mut |field, value| {
            let trace = match value {
                Yaml::Tagged(mark) if mark.tag == "shows" => Trace::Shows(comparable(&own_trace(&mark.value))),
                Yaml::Tagged(mark) if mark.tag == "hides" => Trace::Hides(comparable(&own_trace(&mark.value))),
                Yaml::Tagged(_) => {
                    self.write(&marked, Some(field));
                    Trace::Differs(self.tries_to_write_or_refuses(flags))
                }
                plain => Trace::Shows(comparable(&own_trace(plain))),
            };
            claims.push((field.to_owned(), trace));
        });
        Run { claims, sent }
    }

    /// Every write fails, so the cluster stays as it is for the next field.
    fn tries_to_write_or_refuses(&self, flags: &str) -> bool {
        self.aws.fault(json!({"writesOnly": true, "kind": "error", "code": "Frozen", "message": "nothing may change"}));
        self.aws.clear_calls();
        let outcome = self.aws.try_up(&format!("--no-lock {flags}"));
        self.aws.clear_faults();
        outcome.mentions("refused") || transcript(&self.aws.calls().writes()).contains('=')
    }

    /// Writes the file without its marks, and with the other value of the field `swapped`.
    fn write(&self, marked: &Yaml, swapped: Option<&str>) {
        let mut file = marked.clone();
        each_field(&mut file, self.schema, "", &mut |field, value| {
            if let Yaml::Tagged(mark) = value {
                *value = mark.value[usize::from(swapped == Some(field) && mark.tag == "differs")].clone();
            }
        });
        self.aws.file(&serde_yaml::to_string(&file).unwrap());
    }

    fn filled(&self, text: &str) -> String {
        let mut pieces = text.split("${");
        let start = pieces.next().unwrap().to_owned();
        pieces.map(|piece| piece.split_once('}').unwrap()).fold(start, |text, (thing, rest)| {
            let mut made = self.made.borrow_mut();
            text + made.entry(thing.to_owned()).or_insert_with(|| self.make(thing)) + rest
        })
    }

    fn make(&self, thing: &str) -> String {
        let aws = self.aws;
        let vpc = || self.vpc.get_or_init(|| aws.existing_vpc());
        match thing.split(' ').collect::<Vec<_>>()[..] {
            ["account"] => aws.id.clone(),
            ["caller"] => aws.principal.arn.clone(),
            ["vpc"] => vpc().id.clone(),
            ["public", index] => vpc().public[index.parse::<usize>().unwrap()].clone(),
            ["private", index] => vpc().private[index.parse::<usize>().unwrap()].clone(),
            ["subnet", zone, block] => self.private_subnet(vpc(), zone, block),
            ["sg", name] => aws.existing_security_group(&vpc().id, name),
            ["cluster-role", name] => self.cluster_role(name),
            ["node-role", name] => aws.existing_node_role(name),
            ["profile", name] => aws.existing_node_role(name).replace(":role/", ":instance-profile/"),
            ["role", service, name] => aws.existing_role(name, service, &[]),
            ["policy", name] => {
                let statement = json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"});
                let document = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
                text(
                    &aws.call("iam", "CreatePolicy", json!({"PolicyName": name, "PolicyDocument": document}))["Policy"]
                        ["Arn"],
                )
            }
            ["key", _] => text(&aws.call("kms", "CreateKey", json!({}))["KeyMetadata"]["Arn"]),
            ["image", _] => text(&aws.control("POST", "images", json!({}))["id"]),
            ["key-pair", name] => text(&aws.call("ec2", "CreateKeyPair", json!({"KeyName": name}))["KeyName"]),
            ["snapshot"] => {
                let volume = aws.call("ec2", "CreateVolume", json!({"AvailabilityZone": "us-west-2a", "Size": 1}));
                text(&aws.call("ec2", "CreateSnapshot", json!({"VolumeId": volume["VolumeId"]}))["SnapshotId"])
            }
            ["public-key"] => PUBLIC_KEY.to_owned(),
            ["key-file"] => aws.write("from-file.pub", PUBLIC_KEY.replace("Hh8g", "Hh8h")).display().to_string(),
            ["default-key"] => aws.write(".ssh/id_rsa.pub", PUBLIC_KEY).display().to_string(),
            ["placement", name] => {
                aws.call("ec2", "CreatePlacementGroup", json!({"GroupName": name, "Strategy": "spread"}));
                name.to_owned()
            }
            ["target-group", name] => {
                let group = json!({"Name": name, "Protocol": "HTTP", "Port": 80, "VpcId": vpc().id});
                text(&aws.call("elbv2", "CreateTargetGroup", group)["TargetGroups"][0]["TargetGroupArn"])
            }
            ["template"] => self.template_of_three_versions(),
            _ => panic!("no way to make {thing}"),
        }
    }

    fn private_subnet(&self, vpc: &ExistingVpc, zone: &str, block: &str) -> String {
        let (range, zone) = (format!("10.0.{block}.0/24"), format!("{REGION}{zone}"));
        let made = self.aws.call(
            "ec2",
            "CreateSubnet",
            json!({"VpcId": vpc.id, "CidrBlock": range, "AvailabilityZone": zone}),
        );
        let id = text(&made["Subnet"]["SubnetId"]);
        self.aws.call("ec2", "AssociateRouteTable", json!({"RouteTableId": vpc.private_route_table, "SubnetId": id}));
        id
    }

    fn cluster_role(&self, name: &str) -> String {
        let policies = ["Cluster", "Compute", "BlockStorage", "LoadBalancing", "Networking"];
        let policies = policies.map(|duty| format!("AmazonEKS{duty}Policy"));
        self.aws.existing_role(name, "eks", &policies.each_ref().map(String::as_str))
    }

    fn template_of_three_versions(&self) -> String {
        let request = json!({"LaunchTemplateName": "theirs", "LaunchTemplateData": {"EbsOptimized": true}});
        let id =
            text(&self.aws.call("ec2", "CreateLaunchTemplate", request.clone())["LaunchTemplate"]["LaunchTemplateId"]);
        for _ in 0..2 {
            self.aws.call("ec2", "CreateLaunchTemplateVersion", request.clone());
        }
        id
    }
}
