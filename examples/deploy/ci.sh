#!/bin/sh
# A stand-in for a CI service: `submit NOTE` returns at once, and `status BUILD` says how that build stands.
set -eu

case $1 in
submit)
  mkdir -p .ci/builds
  build=$(($(find .ci/builds -mindepth 1 -maxdepth 1 | wc -l) + 1))
  cp -R site ".ci/builds/$build"
  printf '%s\n' "$2" >".ci/builds/$build/NOTE"
  sh "$0" build "$build" >/dev/null 2>&1 &
  printf '\033[1m[ci]\033[0m queued [%s]\n{"build": %s}\n[ci] bye\n' "$build" "$build"
  ;;
build)
  sleep "${CI_SECONDS:-4}"
  cd ".ci/builds/$2"
  for link in $(sed -n 's/.*href="\([^"]*\)".*/\1/p' ./*.html); do
    [ -f "$link" ] || { echo "failed: broken link to $link" >STATUS && exit; }
  done
  rm -rf ../../live && cp -R . ../../live && echo passed >STATUS
  ;;
status)
  cat ".ci/builds/$2/STATUS" 2>/dev/null || echo running
  ;;
esac
