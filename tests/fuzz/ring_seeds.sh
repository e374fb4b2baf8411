#!/bin/bash
# Usage: ring_seeds.sh FOLDER. ring_fuzzer.cpp explains the steps.
set -eu
zeros() { printf '\\0%.0s' $(seq "$1"); }
# A message of this kind, which starts with these bytes, and has this many more.
message() { printf '%s' "m\\x$1$(zeros 7)$2$(zeros $(($3 + 8)))"; }

calls='e\0\1\xf0e\0\1\xe0e\1\1\xe0e\0\1\xe0e\0\2\xe0e\1\2\xe0'
declare -A steps=(
  [calls]="$calls.$calls"'e\0\3\x20e\4\0\x10e\0\5\x10e\0\6\x08e\1\7\x08e\x08\3\0'
  [fibers]="$calls"'r\x10e\0\4\xf0te\0\1\xf0r\x10e\1\4\xf0.xe.'
  [fork]="$calls"'e\5\7\xe0te\6\7\xe0.p\4\x77'"$(zeros 8)"'\2\0\0\0\1\0\0\0\5\0\0\0\1'"$(zeros 27)."
  [notices]="$calls"'d\4namee\x08\1\0d\x12'"$(zeros 8)"'\1'"$(zeros 7)"'hie\x08\2\xe0e\x08\4\0'"$calls"
  [values]="$calls"'d\x09arguments'"e\\2\\1\\xe0d\\6resulte\\3\\1\\xe0d\\x0binterrupted$calls"
  [patches]=".$(message 08 '\0\0\xf0\x0f' 28).$(message 08 '' 32)$(message 07 '' 32).u$(message 06 '' 32)."
  [sites]=".$(message 04 '\0\x30\0\x10' 28)$(message 05 '\0\x30\0\x10' 28)$(message 02 '\0\x30\0\x10' 28)."
  [second-fork-message]="$calls.$(message 00 '' 32).$calls"
  [scribbles]="$calls"'.h\0\0\0\xffh\1\x80\0\x0fs\0\0\1w\xff\xff\xff\xff\xff\xff\xff\xff.'
)
for name in "${!steps[@]}"; do
  for options in 00 01 1e 20; do printf '%b' "\\x$options$(sed -E 's/\\([0-7])/\\x0\1/g' <<<"${steps[$name]}")" >"$1/$name-$options"; done
done
