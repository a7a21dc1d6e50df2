#!/bin/sh
# Starts a worker on the first home under DOGGED_HOMES that no other replica holds.
# Replicas cannot see each other's processes, so the claim is a file lock, which the kernel drops when this one ends.
set -eu
number=1
while exec 9>"$DOGGED_HOMES/$number.lock" && ! flock --nonblock 9; do
  number=$((number + 1))
done
export DOGGED_HOME="$DOGGED_HOMES/$number"
exec dogged worker "$@"
