# shellcheck shell=bash
# Sourced by the scripts that download something once and keep it.
scripts=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
caches=${XDG_CACHE_HOME:-~/.cache}

fail() { printf '%s\n' "$@" >&2 && exit 1; }

private_apt() { "$scripts/private-apt" "$@"; }

# Usage: fill_once NAME FUNCTION [CHECK]. Sets $cache to a folder that FUNCTION has filled, now or earlier.
# It starts afresh after a download that was cut short, or where CHECK fails on what an earlier run left.
fill_once() {
  cache=$caches/$1
  is_filled() { [ -e "$cache/ready" ] && "${1:-true}" >/dev/null 2>&1; }
  ! is_filled "${3-}" || return 0
  mkdir -p "$cache"
  (
    flock 9 # Parallel tests may all get here at once.
    ! is_filled "${3-}" || exit 0
    rm -f "$cache/ready"
    find "$cache" -mindepth 1 -maxdepth 1 ! -name lock -exec rm -rf --one-file-system {} +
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
