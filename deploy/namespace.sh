#!/bin/sh
# Makes the namespace and dogged's search attributes. It is safe to repeat.
set -eu
namespace=${TEMPORAL_NAMESPACE:-default}

# The server opens its port before it is ready, and takes some seconds to learn of a new namespace.
patiently() {
  tries=0
  until "$@"; do
    tries=$((tries + 1))
    [ "$tries" -lt 60 ] || return 1
    sleep 1
  done
}

make_namespace() {
  temporal operator namespace describe --namespace "$namespace" >/dev/null 2>&1 ||
    temporal operator namespace create --namespace "$namespace" --retention "${RETENTION:-90d}"
}

patiently make_namespace
for name in DoggedState DoggedWorkspace DoggedModel; do
  patiently temporal operator search-attribute create --namespace "$namespace" --name "$name" --type Keyword
done
