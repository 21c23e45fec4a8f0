#!/usr/bin/env bash
# Usage: check_layers.sh ROOT TABLE
# Each line of TABLE names a folder under ROOT, and then all those that it links. Fails if a file
# includes a header of any other, or if one program's folder links another's. Also fails if two
# headers give a type the same name, which the linker would let pass.
set -euo pipefail
shopt -s nullglob

table=$(realpath "$2")
cd "$1"
files=()
while read -r folder _; do files+=("$folder"/*.cc "$folder"/*.h); done <"$table"

awk '
  function folder_of(path) { sub("/[^/]*$", "", path); return path }
  function top_of(path) { sub("/.*", "", path); return path }
  function refuse(message) { print message >"/dev/stderr"; failed = 1 }
  NR == FNR {
    for (i = 1; i <= NF; i++) {
      links[$1, $i]
      # snodo-code is made of the agent that workers run.
      lent = $1 ~ "^cli/code(/|$)" && top_of($i) == "worker"
      if (top_of($i) != "common" && top_of($i) != top_of($1) && !lent)
        refuse("error: " $1 " links " $i "; move what they share into common/")
    }
    next
  }
  /^#include "/ {
    split($0, parts, "\"")
    used = folder_of(parts[2])
    if (used != "snodo/v1" && !((folder_of(FILENAME), used) in links))
      refuse(FILENAME ":" FNR ": error: " folder_of(FILENAME) " does not link " used)
  }
  FILENAME ~ /\.h$/ && /^namespace / { space = $2 }
  FILENAME ~ /\.h$/ && /^(struct|class) [A-Za-z0-9]+ .*\{/ {
    if ((space, $2) in defined) refuse(FILENAME ":" FNR ": error: " defined[space, $2] " also defines " $2)
    defined[space, $2] = FILENAME
  }
  END { exit failed }
' "$table" "${files[@]}"
