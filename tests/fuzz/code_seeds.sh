#!/bin/bash
# Usage: code_seeds.sh FOLDER. Small libraries for each machine, with and without hooks and symbols.
set -euo pipefail
programs=$(dirname "$0")/../programs
small=(-Os -shared -fPIC -nostdlib "-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,noseparate-code,-z,norelro")

for compiler in gcc "arm-linux-gnueabihf-gcc -marm" "arm-linux-gnueabihf-gcc -mthumb" aarch64-linux-gnu-gcc; do
  read -ra command <<<"$compiler"
  name=$1/${compiler// /}
  "${command[@]}" "${small[@]}" "$programs/patch/entries.c" -o "$name-entries"
  "${command[@]}" "${small[@]}" -pg -funwind-tables -s -fvisibility=hidden "$programs/core/prologues.c" -o "$name-stripped"
  "${command[@]}" "${small[@]}" -pg -fno-plt -x c++ "$programs/patch/fault_at_entry.cpp" -o "$name-hooks"
done
