#!/bin/sh
# Usage: trace_seeds.sh FOLDER
cp "$(dirname "$0")"/../data/format-1*.data "$1"
