#!/usr/bin/env bash

# expect WHAT PATTERN ACTUAL
expect() {
  # shellcheck disable=SC2053 # The pattern is meant to match as one.
  [[ $3 == $2 ]] && return
  printf '%s is wrong.\nExpected: %s\nActual:   %s\n' "$@" >&2
  exit 1
}
