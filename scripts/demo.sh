#!/usr/bin/env bash
# Takes three tasks through a small project: one lands, one is blocked, and one is escalated and
# then authorised. The coder and the validators are shell commands, so no API key is needed.
# Usage: demo.sh FOLDER_OF_PROGRAMS
set -euo pipefail

PATH=$(realpath "$1"):$PATH
work=$(mktemp -d)
export SNODO_HOME=$work/home
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=demo GIT_AUTHOR_EMAIL=demo@example.com
export GIT_COMMITTER_NAME=demo GIT_COMMITTER_EMAIL=demo@example.com
unset SNODO_SERVER
trap 'snodo down >/dev/null; rm -rf "$work"' EXIT

heading() { printf '\n== %s\n' "$1"; }

# Shows and runs a snodo command, which must exit with the code in $1.
expect() {
  local code=0
  echo "\$ snodo $(printf '%q ' "${@:2}" | sed -E 's/(\S+\\ )+\S+/"&"/g; s/\\//g')"
  snodo "${@:2}" || code=$?
  [[ $code == "$1" ]] || { echo "The demo expected exit code $1, and got $code." >&2 && exit 1; }
}

cp -r "$(dirname "$0")/../examples/shop" "$work/shop"
cd "$work/shop"
git init --quiet --initial-branch main
git add --all
git commit --quiet --message "Open the shop"

heading "A task whose change passes its tests lands"
expect 0 run "Add a discount function"

heading "A change that holds a cloud key is blocked, and nobody can authorise it"
expect 1 run "Upload receipts to cloud storage"

heading "A change that passes only by editing a test waits for a person"
expect 1 run "Raise the tax to 25 percent"
task=$(snodo authorize | awk 'NR == 2 { print $1 }')
expect 0 authorize "$task" --yes --reason "The tax did go up"

heading "The record"
expect 0 task list
expect 0 audit verify
git --no-pager log --oneline
