# shellcheck shell=bash
# Shared by the scripts: finding and installing outside programs, and a throwaway PostgreSQL.

say() { printf '%s\n' "$*" >&2; }
die() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }
is_root() { [ "$(id -u)" = 0 ]; }

# PostgreSQL runs under another account when root starts it, and that account cannot enter root's home.
if is_root; then
  tools=${STATEHOUSE_TOOLS:-/var/cache/statehouse}
else
  tools=${STATEHOUSE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/statehouse}
fi

apt_install() {
  have apt-get || return 1
  local sudo=()
  if ! is_root; then
    have sudo && { [ -t 0 ] || sudo -n true 2>/dev/null; } || return 1
    sudo=(sudo)
  fi
  say "Installing with apt: $*"
  ${sudo[@]+"${sudo[@]}"} sh -c 'apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"' sh "$@" >&2
}

brew_install() {
  have brew || return 1
  say "Installing with brew: $*"
  brew install "$@" >&2
}

# conda_install NAME PACKAGE...: installs into $tools/NAME, once.
conda_install() {
  local prefix=$tools/$1 conda
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  say "Installing from conda-forge into $prefix: $*"
  rm -rf "$prefix"
  "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 && echo "$*" >"$prefix/.packages"
}

# pip_install NAME PACKAGE...: installs into the virtual environment $tools/NAME, once.
pip_install() {
  local prefix=$tools/$1
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv || return 1
  say "Installing from PyPI into $prefix: $*"
  python3 -m venv --clear "$prefix" && "$prefix/bin/pip" install -q "$@" >&2 && echo "$*" >"$prefix/.packages"
}

# Prints the folder of a PostgreSQL server, version 14 or later.
find_postgres() {
  local dir on_path
  on_path=$(command -v initdb) && on_path=$(dirname "$(readlink -f "$on_path")")
  for dir in "${STATEHOUSE_POSTGRES_BIN:-}" "$on_path" /usr/lib/postgresql/*/bin /usr/pgsql-*/bin \
    /opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin "$tools/postgres/bin"; do
    if [ -x "$dir/initdb" ] && "$dir/postgres" --version 2>/dev/null | grep -Eq '\) (1[4-9]|[2-9][0-9])'; then
      echo "$dir"
      return
    fi
  done
  return 1
}

need_postgres() {
  find_postgres && return
  say "PostgreSQL 14 or later is needed, and none was found."
  apt_install postgresql && find_postgres && return
  brew_install postgresql@17 && find_postgres && return
  conda_install postgres postgresql && find_postgres && return
  die "could not install PostgreSQL with apt, brew or conda; install it, or set STATEHOUSE_POSTGRES_BIN"
}

need_rust() {
  have cargo || die "Rust is needed: see https://rustup.rs"
  have cc || apt_install build-essential || die "a C compiler is needed"
}

# Node.js 20 or later.
need_node() {
  have npm && node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' && return
  if conda_install node nodejs=20; then PATH=$tools/node/bin:$PATH; else apt_install nodejs npm || brew_install node; fi
}

# npm_install_tool NAME PACKAGE: installs into $tools/NAME, once.
npm_install_tool() {
  local prefix=$tools/$1
  need_node || return 1
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$2" ] || return 0
  say "Installing with npm into $prefix: $2"
  npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel error "$2" >&2 && echo "$2" >"$prefix/.packages"
}

# npm_install FOLDER: installs what its lock file lists, once.
npm_install() {
  need_node || return 1
  cmp -s "$1/package-lock.json" "$1/node_modules/.installed" && return
  say "Installing with npm into $1"
  (cd "$1" && npm ci --include=dev --ignore-scripts --no-audit --no-fund >&2 && cp package-lock.json node_modules/.installed)
}

# unpack_from_debian SUITE FOLDER PACKAGE...: for another Debian release's packages, from this machine's mirror.
unpack_from_debian() {
  local suite=$1 folder=$2 mirror package
  shift 2
  # shellcheck disable=SC2016 # apt's own placeholder
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1)
  [ -n "$mirror" ] || return 1
  say "Unpacking from Debian $suite into $folder: $*"
  rm -rf "$folder"
  mkdir -p "$folder/apt/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$folder/apt/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$folder/apt/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$folder/apt"
    -o "APT::Sandbox::User=$(id -un)")
  (cd "$folder/apt" && "${apt[@]}" update && "${apt[@]}" download "$@") >&2 || return 1
  for package in "$folder"/apt/*.deb; do dpkg -x "$package" "$folder" || return 1; done
  rm -rf "$folder/apt"
}

# Puts PgBouncer 1.21 or later on the PATH. Debian 12 has an older one, so there it is Debian 13's, with its libraries.
need_pgbouncer() {
  local folder=$tools/pgbouncer libraries
  PATH=$folder/wrapper:$PATH
  pgbouncer --version 2>/dev/null | grep -Eq '^PgBouncer (1\.(2[1-9]|[3-9][0-9])|[2-9])' && return
  if ! grep -qs '^12\.' /etc/debian_version; then
    apt_install pgbouncer || brew_install pgbouncer
    return
  fi
  unpack_from_debian trixie "$folder" pgbouncer libc6 libcares2 libevent-2.1-7t64 libssl3t64 || return 1
  libraries=$(dirname "$folder"/usr/lib/*/libc.so.6)
  mkdir "$folder/wrapper"
  printf '#!/bin/sh\nexec "%s"/ld-linux*.so.* --library-path "%s" "%s" "$@"\n' \
    "$libraries" "$libraries" "$folder/usr/sbin/pgbouncer" >"$folder/wrapper/pgbouncer"
  chmod +x "$folder/wrapper/pgbouncer"
  hash -r
}

as_database_owner() {
  if is_root; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

# Starts a cluster that is removed when the script ends, and sets $database_url and $postgres_bin.
start_throwaway_postgres() {
  postgres_bin=$(need_postgres)
  cluster=$(mktemp -d /tmp/statehouse-pg.XXXXXX)
  trap stop_throwaway_postgres EXIT
  trap 'exit 130' INT TERM
  if is_root; then chown nobody "$cluster"; fi
  as_database_owner "$postgres_bin/initdb" -D "$cluster/data" -U postgres -A trust -E UTF8 --locale=C --no-sync >/dev/null
  as_database_owner "$postgres_bin/pg_ctl" -D "$cluster/data" -l "$cluster/log" -s -w \
    -o "-c listen_addresses= -k $cluster -p 5432 -c max_connections=400 $*" start || die "$(cat "$cluster/log")"
  # shellcheck disable=SC2034 # for the caller
  database_url="postgres://postgres@localhost:5432/postgres?host=$cluster"
}

stop_throwaway_postgres() {
  as_database_owner "$postgres_bin/pg_ctl" -D "$cluster/data" -s -m immediate stop 2>/dev/null || true
  rm -rf "$cluster"
}

# With the linter and the type checker for the script that uses it.
need_pytfe() {
  pip_install pytfe pytfe==1.5.0 ruff mypy
}

# Installs the outside programs that the tests run, and tells the tests where they are.
need_test_tools() {
  have ps || apt_install procps || die "ps is needed"
  have jq || apt_install jq || brew_install jq || say "Could not install jq."
  conda_install clients terraform=1.15 opentofu=1.11 terragrunt || say "Could not install the clients; using those on the PATH."
  export PATH=$tools/clients/bin:$PATH
  conda_install providers terraform-provider-local terraform-provider-random || say "Could not install the providers."
  export TEST_PLUGIN_DIR=$tools/providers/plugins
  # An older release of the provider, which is half the size. It only plans, and calls no one.
  conda_install policies conftest=0.68 terraform-provider-aws=4.67 || say "Could not install conftest and the AWS provider."
  export PATH=$PATH:$tools/policies/bin TEST_AWS_PLUGIN_DIR=$tools/policies/plugins
  pip_install moto 'moto[s3]==5.2.*' flask flask-cors || say "Could not install moto; using the one on the PATH."
  export PATH=$PATH:$tools/moto/bin
  pip_install gcs gcp-storage-emulator==2026.7.19 || say "Could not install the emulator of Google Cloud Storage."
  conda_install consul consul || say "Could not install Consul."
  conda_install kubernetes kubernetes-server=1.34 etcd || say "Could not install kube-apiserver and etcd."
  export PATH=$PATH:$tools/gcs/bin:$tools/consul/bin:$tools/kubernetes/bin
  export PATH=$PATH:/usr/sbin
  have nginx || apt_install nginx || brew_install nginx || say "Could not install nginx."
  have chromedriver || apt_install chromium chromium-driver || say "Could not install Chromium and its driver."
  have firefox || apt_install firefox-esr || say "Could not install Firefox."
  conda_install gecko geckodriver || say "Could not install geckodriver; using the one on the PATH."
  export PATH=$PATH:$tools/gecko/bin
  need_pgbouncer || say "Could not install PgBouncer."
  conda_install newer-postgres postgresql=18 || say "Could not install PostgreSQL 18."
  export TEST_NEWER_POSTGRES_BIN=$tools/newer-postgres/bin
  conda_install vault vault || say "Could not install Vault; using the one on the PATH."
  export PATH=$PATH:$tools/vault/bin
  npm_install tests/provider || say "Could not install the OpenID provider."
  npm_install_tool azurite azurite@3.35.0 || say "Could not install Azurite."
  export PATH=$PATH:$tools/azurite/node_modules/.bin
  pip_install schemathesis schemathesis==4.32.5 || say "Could not install schemathesis; using the one on the PATH."
  export PATH=$PATH:$tools/schemathesis/bin
  if need_pytfe; then export TEST_PYTFE_PYTHON=$tools/pytfe/bin/python; else say "Could not install pytfe."; fi
}
