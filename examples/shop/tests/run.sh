#!/bin/sh
# Runs every test_*.sh beside this file.
set -e
# shellcheck source=/dev/null
. ./shop.sh

check() {
  [ "$2" = "$3" ] || { echo "FAILED $1: expected $2, got $3" && exit 1; }
}

for file in tests/test_*.sh; do
  # shellcheck source=/dev/null
  . "./$file"
done
