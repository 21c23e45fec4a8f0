# shellcheck shell=sh
# Prices, in cents.

with_tax() { echo $(($1 * 120 / 100)); }
