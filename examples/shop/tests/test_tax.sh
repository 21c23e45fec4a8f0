# shellcheck shell=sh
check "tax on 1000" 1200 "$(with_tax 1000)"
