#!/bin/sh
# Plays the coder for the demo. It reads the task on standard input and edits the files.
set -e
case $(cat) in
  *discount*)
    cat >>shop.sh <<'CODE'
discount() { echo $(($1 * (100 - $2) / 100)); }
CODE
    cat >tests/test_discount.sh <<'CODE'
check "10 percent off 1000" 900 "$(discount 1000 10)"
CODE
    ;;
  *receipts*)
    # A made-up key, in two halves so that this file does not hold one.
    printf 'STORAGE_KEY=%s%s\n' AKIA 0000000000000000 >>shop.sh
    ;;
  *tax*)
    sed -i 's/120/125/' shop.sh tests/test_tax.sh
    ;;
esac
