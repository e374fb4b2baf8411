#!/bin/bash
# Usage: trace_seeds.sh FOLDER. The released traces, and new ones with coroutines, several runs and waits.
set -euo pipefail
seeds=$(realpath "$1")
tests=$(realpath "$(dirname "$0")/..")
cp "$tests"/data/format-1*.data "$seeds"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

c++ -std=c++20 -O2 -pg -pthread -o coroutines "$tests/programs/async/coroutines.cpp"
cc -O1 -pg -pthread -o deadlock "$tests/programs/locks/deadlock.c"
"$TRACER" record -d coroutines.data --repeat 2 ./coroutines 2>/dev/null
{ "$TRACER" record -d deadlock.data ./deadlock; } 2>/dev/null || [ $? = 143 ] # It ends by SIGTERM.
cp coroutines.data deadlock.data "$seeds"
