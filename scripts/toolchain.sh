# shellcheck shell=bash
# Installs pinned packages under the user's cache folder. Sourced by ./dev.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/snodo-dev
micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0

# Prints the path of a conda-compatible installer, downloading one if there is none.
find_installer() {
  local name
  for name in micromamba mamba conda; do
    if command -v "$name"; then return; fi
  done
  if [[ ! -x $cache/micromamba ]]; then
    local url=${SNODO_MICROMAMBA_URL:-$micromamba_release/micromamba-linux-64}
    local download=$cache/micromamba.download expected actual
    echo "Downloading $url" >&2
    curl --fail --silent --show-error --location --output "$download" "$url" || return
    expected=$(curl --fail --silent --show-error --location "$url.sha256") || return
    actual=$(sha256sum "$download")
    if [[ ${expected:0:64} != "${actual:0:64}" ]]; then
      rm "$download"
      echo "Error: $url does not match its published checksum. Try again, or install micromamba." >&2
      return 1
    fi
    chmod +x "$download"
    mv "$download" "$cache/micromamba"
  fi
  echo "$cache/micromamba"
}

# Prints the folder of the environment for the pins in file $1, creating it on first use.
ensure_environment() {
  local pins installer lock folder
  mapfile -t pins < <(grep -v -e '^#' -e '^$' "$1")
  folder=$cache/env-$(printf '%s\n' "${pins[@]}" | sha256sum | cut -c1-12)
  mkdir -p "$cache"
  exec {lock}>"$cache/lock"
  flock "$lock"
  if [[ ! -e $folder/.complete ]]; then
    installer=$(find_installer) || return
    echo "Installing $(basename "$1") into $folder (once)" >&2
    rm -rf "$folder"
    MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} "$installer" create --yes --quiet \
      --prefix "$folder" --override-channels --channel conda-forge "${pins[@]}" >&2 || return
    touch "$folder/.complete"
  fi
  echo "$folder"
}

# Prints a folder that holds the npm packages listed in file $1, installing them on first use.
ensure_node_packages() {
  local packages lock folder
  mapfile -t packages < <(grep -v -e '^#' -e '^$' "$1")
  folder=$cache/node-$(printf '%s\n' "${packages[@]}" | sha256sum | cut -c1-12)
  exec {lock}>"$cache/lock"
  flock "$lock"
  if [[ ! -e $folder/.complete ]]; then
    echo "Installing $(basename "$1") into $folder (once)" >&2
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock \
      --no-update-notifier --loglevel error "${packages[@]}" >&2 || return
    touch "$folder/.complete"
  fi
  echo "$folder"
}

# Prints a tar file of a minimal Debian, making it on first use, for tests that can pull no image.
# The packages of deploy/Containerfile wait in its cache, so that a build needs no network.
ensure_debian_base() {
  local lock archive=$cache/debian-bookworm.tar tree=$cache/debian-bookworm
  exec {lock}>"$cache/lock"
  flock "$lock"
  if [[ ! -e $archive ]]; then
    echo "Making $archive (once)" >&2
    rm -rf --one-file-system "$tree"
    unshare --mount debootstrap --variant=minbase bookworm "$tree" >/dev/null || return
    chroot "$tree" sh -ec 'apt-get clean; apt-get update; apt-get install --yes --download-only \
      --no-install-recommends ca-certificates git openssh-client' >/dev/null || return
    tar --create --file "$archive.new" --directory "$tree" --exclude './dev/*' . || return
    mv "$archive.new" "$archive"
    rm -rf --one-file-system "$tree"
  fi
  echo "$archive"
}
