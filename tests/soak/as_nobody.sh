#!/usr/bin/env bash
# A short soak as a container would run it: without root, and with 64 MB in /dev/shm.
# Usage: as_nobody.sh SOAK_TEST LIBRARY
set -euo pipefail
if ((EUID != 0)) || ! unshare --mount true; then
  echo "Skipped: changing the user and /dev/shm needs root and a mount namespace"
  exit 77
fi
# That user may be unable to reach the build folder.
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp --dereference "$1" "$2" "$folder"
chmod -R a+rX "$folder"
cd "$folder"
export LD_LIBRARY_PATH=$folder SOAK_SEED=1000 SOAK_CALLS=10000 SOAK_FAULTS=5
# shellcheck disable=SC2016 # The inner shell expands it.
unshare --mount bash -c 'mount -t tmpfs -o size=64m tmpfs /dev/shm &&
  exec setpriv --reuid=65534 --regid=65534 --clear-groups "$0" --gtest_filter="Soak.*"' "./${1##*/}"
