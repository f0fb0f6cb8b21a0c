//! The database's URL. Like libpq's, it may name several hosts, of which one is the primary.

use anyhow::{Context, Result, bail, ensure};
use sqlx::postgres::PgConnectOptions;
use url::form_urlencoded;

const FORM: &str = "STATEHOUSE_DATABASE_URL must look like postgres://USER:PASSWORD@HOST/DATABASE, \
                    with commas between several hosts, and with a password's / ? # and % percent-encoded";

/// The parameters that sqlx reads, beside those that name hosts.
const KNOWN: &str = "sslmode ssl-mode sslrootcert ssl-root-cert ssl-ca sslcert ssl-cert sslkey ssl-key \
                     dbname user password application_name options statement-cache-capacity";

#[derive(Clone)]
pub struct DatabaseAddress {
    /// One or more.
    pub hosts: Vec<PgConnectOptions>,
}

impl From<PgConnectOptions> for DatabaseAddress {
    fn from(only: PgConnectOptions) -> Self {
        Self { hosts: vec![only] }
    }
}

impl DatabaseAddress {
    /// No error quotes the URL, which holds a password.
    pub fn parse(url: &str) -> Result<Self> {
        let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://")).context(FORM)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));

        // Each host gets a URL of its own, with its item of every list.
        let mut parameters = Vec::new();
        for (position, (key, value)) in (1..).zip(form_urlencoded::parse(query.as_bytes())) {
            match &*key {
                "target_session_attrs" => check_wanted_session(&value)?,
                "host" | "hostaddr" | "port" => parameters.push((key, value.split(',').map(str::to_owned).collect())),
                name if KNOWN.split(' ').any(|known| known == name) || name.starts_with("options[") => {
                    parameters.push((key, vec![value.into_owned()]));
                }
                // Even its name may be a piece of a password.
                _ => tracing::warn!(
                    position,
                    "a parameter after the ? of STATEHOUSE_DATABASE_URL is unknown, and is ignored"
                ),
            }
        }
        let hosts: Vec<_> = hosts.split(',').collect();
        let lengths = || parameters.iter().map(|(_, values)| values.len()).chain([hosts.len()]);
        let count = lengths().max().unwrap_or(1);
        ensure!(
            lengths().all(|length| length == 1 || length == count),
            "STATEHOUSE_DATABASE_URL must give one port for all of its hosts, or one for each"
        );
        let one_host = |index: usize| {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(parameters.iter().map(|(key, values)| (key, &values[index % values.len()])));
            let host = hosts[index % hosts.len()];
            // A URL may have a user only with a host. libpq needs none, as when a parameter names a socket.
            let host = if host.is_empty() && !user.is_empty() { "localhost" } else { host };
            let url = format!("postgres://{user}{host}{path}?{}", query.finish());
            url.parse().ok().context(FORM)
        };
        Ok(Self { hosts: (0..count).map(one_host).collect::<Result<_>>()? })
    }
}

/// The server looks for the host that takes writes, whether or not the URL asks for that.
fn check_wanted_session(wanted: &str) -> Result<()> {
    match wanted {
        "read-write" | "primary" | "any" => Ok(()),
        _ => bail!("the server needs the primary: set target_session_attrs=read-write in STATEHOUSE_DATABASE_URL"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(url: &str) -> String {
        let describe = |it: &PgConnectOptions| {
            let host = it.get_socket().map_or(it.get_host().to_owned(), |folder| folder.display().to_string());
            format!("{}@{host}:{}/{}", it.get_username(), it.get_port(), it.get_database().unwrap())
        };
        DatabaseAddress::parse(url).unwrap().hosts.iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn hosts_are_listed_as_for_libpq() {
        for (url, expected) in [
            ("postgres://u:p,q@a:1/d", "u@a:1/d"),
            ("postgresql://u:p%40@a:1,b:2/d?target_session_attrs=read-write&sslmode=require", "u@a:1/d u@b:2/d"),
            ("postgres://u@[::1]:1,[::2]:2/d", "u@[::1]:1/d u@[::2]:2/d"),
            ("postgres://u:p@/d?host=/run/a&port=1", "u@/run/a:1/d"),
            ("postgres://u@a,b/d?port=7", "u@a:7/d u@b:7/d"),
            ("postgres:///d?user=u&host=a,b&port=1,2&target_session_attrs=primary", "u@a:1/d u@b:2/d"),
            ("postgres://u@localhost:1/d?host=/run/a%20b,/run/c", "u@/run/a b:1/d u@/run/c:1/d"),
        ] {
            assert_eq!(hosts(url), expected, "{url}");
        }
    }

    #[test]
    fn a_mistake_is_named_and_the_password_is_not() {
        for (url, reason) in [
            ("mysql://u:secret@a/d", "must look like"),
            ("postgres://u:secret@a:1,b:x/d", "must look like"),
            ("postgres://u:secret@a,b,c/d?port=1,2", "one port for all"),
            ("postgres://u:secret@a,b/d?target_session_attrs=standby", "needs the primary"),
        ] {
            let message = format!("{:#}", DatabaseAddress::parse(url).err().unwrap());
            assert!(message.contains(reason) && !message.contains("secret"), "{message}");
        }
    }
}
