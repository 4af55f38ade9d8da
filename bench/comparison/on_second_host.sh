#!/bin/sh
# Stands in for ssh: runs a shell command on the second host of hosts.py.
# Usage: BENCH_SECOND_HOST=PID on_second_host.sh ADDRESS WORDS...
shift
exec nsenter --target "${BENCH_SECOND_HOST:?}" --net --uts sh -c "$*"
