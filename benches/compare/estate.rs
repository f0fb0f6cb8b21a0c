//! A seeded state shaped like a cloud estate, in which each apply changes one to three instances.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use fastrand::Rng;
use serde::Serialize;
use serde_json::{Value, json};

const WORDS: [&str; 15] = [
    "api", "web", "catalog", "reviews", "billing", "search", "cache", "queue", "edge", "batch", "audit", "media",
    "auth", "data", "ops",
];
const KINDS: [&str; 5] =
    ["aws_instance", "aws_security_group", "aws_iam_policy", "aws_route53_record", "aws_db_instance"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// As Terraform writes.
    Indented,
    /// As OpenTofu writes.
    OneLine,
    /// An OpenTofu envelope around random bytes, which is what its ciphertext amounts to.
    Encrypted,
}

#[derive(Serialize)]
struct Resource {
    module: String,
    mode: &'static str,
    r#type: &'static str,
    name: String,
    provider: &'static str,
    instances: Vec<Instance>,
}

#[derive(Serialize)]
struct Instance {
    index_key: String,
    schema_version: u8,
    attributes: Value,
    sensitive_attributes: Value,
    private: &'static str,
    dependencies: [String; 1],
}

pub struct Estate {
    rng: Rng,
    style: Style,
    serial: u64,
    keys: u64,
    /// As text, which takes far less memory than a tree. A change draws the resource again from its seeds.
    resources: Vec<(Seeds, String)>,
}

/// What a resource is drawn from: its own seed, and for each instance its key, its seed and its release.
struct Seeds {
    own: u64,
    instances: Vec<(u64, u64, u64)>,
}

fn hex(rng: &mut Rng, digits: usize) -> String {
    (0..digits).map(|_| rng.digit(16)).collect()
}

fn pick<T: Copy, const N: usize>(rng: &mut Rng, options: [T; N]) -> T {
    options[rng.usize(..N)]
}

fn name(rng: &mut Rng) -> String {
    format!("{}_{}", pick(rng, WORDS), pick(rng, WORDS))
}

fn network(rng: &mut Rng) -> String {
    format!("10.{}.{}", rng.u8(..), rng.u8(..))
}

fn attributes_of(kind: &str, rng: &mut Rng) -> Value {
    match kind {
        "aws_instance" => json!({
            "ami": format!("ami-{}", hex(rng, 17)), "instance_type": pick(rng, ["t3.micro", "m6i.large", "c7g.xlarge"]),
            "private_ip": format!("{}.{}", network(rng), rng.u8(4..250)), "subnet_id": format!("subnet-{}", hex(rng, 17)),
            "root_block_device": [{ "encrypted": true, "iops": 3000, "volume_id": format!("vol-{}", hex(rng, 17)), "volume_size": pick(rng, [8, 50, 200]) }],
            "user_data": hex(rng, 40),
        }),
        "aws_security_group" => {
            let rules = (0..rng.u8(1..=4)).map(|_| {
                let (port, block) = (pick(rng, [22, 80, 443, 5432, 6379, 8080]), network(rng) + ".0/24");
                json!({ "cidr_blocks": [block], "description": "", "from_port": port, "protocol": "tcp", "self": false, "to_port": port })
            });
            json!({ "ingress": rules.collect::<Value>(), "vpc_id": format!("vpc-{}", hex(rng, 17)) })
        }
        "aws_iam_policy" => {
            let statements = (0..rng.u8(1..=5)).map(|_| {
                let actions = [(); 4].map(|()| {
                    let service = pick(rng, ["s3", "ec2", "kms", "sqs", "logs"]);
                    format!("{service}:{}{}", pick(rng, ["Get", "Put", "List"]), pick(rng, ["Object", "Key", "Policy", "Tags"]))
                });
                json!({ "Action": actions, "Effect": "Allow", "Resource": format!("arn:aws:s3:::{}-{}/*", name(rng), hex(rng, 8)) })
            });
            let policy = json!({ "Statement": statements.collect::<Value>(), "Version": "2012-10-17" });
            json!({ "path": "/", "policy": policy.to_string(), "policy_id": format!("ANPA{}", hex(rng, 17).to_uppercase()) })
        }
        "aws_route53_record" => json!({
            "fqdn": name(rng) + ".example.com", "records": [network(rng) + ".10"], "ttl": 300, "type": "A",
            "zone_id": format!("Z{}", hex(rng, 20).to_uppercase()),
        }),
        _ => json!({
            "allocated_storage": pick(rng, [20, 100, 500]), "endpoint": format!("{}.{}.db.example.com:5432", name(rng), hex(rng, 12)),
            "engine": "postgres", "multi_az": rng.bool(), "password": format!("s3cr3t-{}", hex(rng, 24)), "username": "app",
        }),
    }
}

fn instance(kind: &str, (key, seed, release): (u64, u64, u64)) -> Instance {
    let rng = &mut Rng::with_seed(seed);
    let (mut attributes, id) = (attributes_of(kind, rng), format!("{}-{}", &kind[4..7], hex(rng, 17)));
    let tags = json!({ "Name": name(rng), "Team": pick(rng, WORDS), "Release": format!("{:010x}", release >> 24) });
    let arn = format!("arn:aws:{}:eu-west-1:111122223333:{id}", &kind[4..]);
    for (field, value) in
        [("arn", arn.into()), ("id", id.into()), ("tags", tags.clone()), ("tags_all", tags), ("timeouts", Value::Null)]
    {
        attributes[field] = value;
    }
    let marks = attributes.get("password").map(|_| json!([{ "type": "get_attr", "value": "password" }]));
    Instance {
        index_key: format!("k{key:06}"),
        schema_version: 1,
        sensitive_attributes: marks.into_iter().collect(),
        attributes,
        private: "eyJzY2hlbWFfdmVyc2lvbiI6IjEifQ==",
        dependencies: [format!("module.network.aws_subnet.{}", pick(rng, WORDS))],
    }
}

impl Estate {
    /// Indented, 70 instances make 0.1 MB, 1,500 make 2 MB, and 15,000 make 20 MB.
    pub fn new(mut instances: usize, style: Style) -> Self {
        let mut estate = Self { rng: Rng::with_seed(1), style, serial: 0, keys: 0, resources: Vec::new() };
        while instances > 0 {
            let count = pick(&mut estate.rng, [1, 1, 1, 2, 3, 8, 20]).min(instances);
            let seeds =
                Seeds { own: estate.rng.u64(..), instances: (0..count).map(|_| estate.new_instance()).collect() };
            estate.resources.push((seeds, String::new()));
            estate.render(estate.resources.len() - 1);
            instances -= count;
        }
        estate
    }

    fn new_instance(&mut self) -> (u64, u64, u64) {
        self.keys += 1;
        (self.keys, self.rng.u64(..), self.rng.u64(..))
    }

    fn render(&mut self, at: usize) {
        let (seeds, text) = &mut self.resources[at];
        let rng = &mut Rng::with_seed(seeds.own);
        let kind = pick(rng, KINDS);
        let resource = Resource {
            module: format!("module.{}", pick(rng, WORDS)),
            mode: "managed",
            r#type: kind,
            name: format!("{}_{at}", name(rng)),
            provider: r#"provider["registry.terraform.io/hashicorp/aws"]"#,
            instances: seeds.instances.iter().map(|seeds| instance(kind, *seeds)).collect(),
        };
        *text = match self.style {
            Style::Indented => {
                format!("\n{}", serde_json::to_string_pretty(&resource).expect("plain data")).replace('\n', "\n    ")
            }
            _ => serde_json::to_string(&resource).expect("plain data"),
        };
    }

    fn change(&mut self) {
        let (at, fresh, roll) = (self.rng.usize(..self.resources.len()), self.new_instance(), self.rng.u8(..100));
        let instances = &mut self.resources[at].0.instances;
        let chosen = self.rng.usize(..instances.len());
        match roll {
            0..15 => instances.push(fresh),
            15..25 if instances.len() > 1 => _ = instances.remove(chosen),
            _ => instances[chosen].2 = fresh.2,
        }
        self.render(at);
    }

    pub fn next_version(&mut self) -> Bytes {
        self.serial += 1;
        (0..self.rng.u8(1..=3)).for_each(|_| self.change());
        let resources = self.resources.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join(",");
        let top = format!(r#""serial":{},"lineage":"6b77ba9b-300c-4786-dee4-7b8ff14dee07""#, self.serial);
        if self.style == Style::Encrypted {
            let mut cipher = resources.into_bytes();
            self.rng.fill(&mut cipher);
            return format!(
                r#"{{{top},"meta":{{}},"encrypted_data":"{}","encryption_version":"v0"}}"#,
                BASE64_STANDARD.encode(cipher)
            )
            .into();
        }
        let outputs = r#"{"db_password":{"value":"s3cr3t-output","type":"string","sensitive":true}}"#;
        format!("{{\"version\":4,\"terraform_version\":\"1.11.4\",{top},\"outputs\":{outputs},\"resources\":[{resources}],\"check_results\":null}}\n").into()
    }
}
