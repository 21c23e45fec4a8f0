#!/usr/bin/env bash
# Usage: bundle_licences.sh TOOLCHAIN BUNDLE PACKAGE...
# Fills BUNDLE/licences with the name, version and licence of each package that a file in BUNDLE
# comes from, and of each further PACKAGE, whose code is compiled into our programs.
set -euo pipefail

toolchain=$1
cd "$2"
shift 2

field() { sed -nE "s/^ {2,4}\"$1\": \"(.*)\",?\$/\1/p" "$record"; }

mkdir -p licences
{
  grep -lF "$(printf '"%s"\n' bin/* lib/*)" "$toolchain"/conda-meta/*.json
  for package; do compgen -G "$toolchain/conda-meta/$package-[0-9]*.json"; done
} | sort -u | while read -r record; do
  name=$(field name)
  echo "$name $(field version): $(field license)"
  texts=$(field extracted_package_dir)/info/licenses
  if [[ -d $texts ]]; then cp -rT "$texts" "licences/$name"; fi
done >licences/INDEX
