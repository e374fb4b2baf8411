#!/bin/bash
# Usage: uftrace_seeds.sh FOLDER. Records with uftrace, and packs each folder as uftrace_fuzzer.cpp expects.
set -euo pipefail
seeds=$(realpath "$1")
programs=$(realpath "$(dirname "$0")/../programs/reading")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# Usage: make_seed PROGRAM OPTIONS... The system's libraries are left out, as their symbols would fill the seed.
make_seed() {
  uftrace record -d data "${@:2}" "./$1"
  for file in data/{info,task.txt,*.map,*.dat,"$1".*,libplugin*}; do
    if [ -e "$file" ]; then echo "=FILE=${file#data/}" && cat "$file"; fi
  done >"$seeds/$1"
}

cc -g -pg -pthread -o mixed "$programs/mixed.c"
c++ -g -pg -o typed "$programs/typed.cpp"
c++ -g -pg -shared -fPIC -DPLUGIN -o libplugin.so "$programs/typed.cpp"
make_seed mixed -T 'twig@read=proc/statm'
make_seed typed -a -A 'app::sc.*@arg2/x16,arg1%rdi' -D 2
