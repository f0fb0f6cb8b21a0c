//! Which addresses a project's admin may make the server call.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

/// Private, loopback, link-local and reserved networks, tunnels that embed an IPv4 address, and Azure's host agent.
const NOT_PUBLIC: [&str; 19] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

fn is_in(address: IpAddr, network: &str) -> bool {
    network.parse::<IpNet>().expect("the networks here are valid").contains(&address)
}

/// Any public address, and those in `allowed`.
pub fn may_call(address: IpAddr, allowed: &[IpNet]) -> bool {
    let address = match address.to_canonical() {
        // NAT64 leads to the IPv4 address at its end.
        IpAddr::V6(long) if is_in(address, "64:ff9b::/96") => Ipv4Addr::from_bits(long.to_bits() as u32).into(),
        address => address,
    };
    let is_unicast = address.is_ipv4() || is_in(address, "2000::/3");
    allowed.iter().any(|network| network.contains(&address))
        || (is_unicast && !NOT_PUBLIC.iter().any(|network| is_in(address, network)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(address: &str, allowed: &[&str]) -> bool {
        may_call(address.parse().unwrap(), &allowed.iter().map(|it| it.parse().unwrap()).collect::<Vec<_>>())
    }

    #[test]
    fn only_public_addresses_are_called() {
        for address in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "::ffff:1.1.1.1", "64:ff9b::101:101"] {
            assert!(calls(address, &[]), "{address}");
        }
        let refused = "0.0.0.0 127.9.9.9 10.1.2.3 172.31.255.255 192.168.0.1 169.254.169.254 100.100.100.200 224.0.0.1 \
                       255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 \
                       2002:a00:1:: 2001::1";
        for address in refused.split_whitespace() {
            assert!(!calls(address, &[]), "{address}");
        }
    }

    #[test]
    fn an_allowed_network_opens_only_itself() {
        assert!(calls("10.1.2.3", &["10.1.0.0/16"]) && calls("::ffff:10.1.2.3", &["10.1.0.0/16"]));
        assert!(!calls("10.2.0.1", &["10.1.0.0/16"]) && !calls("127.0.0.1", &["10.1.0.0/16"]));
    }
}
