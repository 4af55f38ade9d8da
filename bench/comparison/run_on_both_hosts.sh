#!/bin/sh
# Starts `rankfold run` once on each host of hosts.py, and fails if either does.
# Usage: BENCH_SECOND_HOST=PID run_on_both_hosts.sh RANKFOLD ARGUMENTS_OF_RUN...
rankfold=$1
shift
nsenter --target "${BENCH_SECOND_HOST:?}" --net --uts \
  "$rankfold" run --hosts-total 2 --host-index 1 "$@" &
"$rankfold" run --hosts-total 2 --host-index 0 "$@"
status=$?
wait $! && exit $status
