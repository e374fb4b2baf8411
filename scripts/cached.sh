# shellcheck shell=bash
# Sourced by the scripts that download something once and keep it.
scripts=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
caches=${XDG_CACHE_HOME:-~/.cache}

private_apt() { "$scripts/private-apt" "$@"; }

# Usage: fill_once NAME FUNCTION. Sets $cache to a folder that FUNCTION has filled, now or earlier.
fill_once() {
  cache=$caches/$1
  [ ! -e "$cache/ready" ] || return 0
  mkdir -p "$cache"
  (
    flock 9 # Parallel tests may all get here at once.
    [ ! -e "$cache/ready" ] || exit 0
    echo "Downloading packages into $cache" >&2
    "$2" >&2
    touch "$cache/ready"
  ) 9>"$cache/lock"
}

# The libraries that the given packages need, without those that come with a cross compiler.
needed_libraries() {
  private_apt depends --recurse "$@" | grep -E '^(lib|zlib)' |
    grep -vE '^lib(c6|c-dev|gcc|stdc|nsl|tirpc|k5|krb|gss|com-err|keyutils|ssl|crypt-dev)'
}
