# What the scripts share. Sourced, not run.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/braid
# Named for its pins, so that checkouts of different ages can share the cache.
venv=$cache/venv-$(sha256sum <"$root/scripts/requirements.txt" | cut -c1-12)
node_tools=$cache/node-$(sha256sum <"$root/package-lock.json" | cut -c1-12)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

say() { printf '%s\n' "$*" >&2; }

# The one that the packages installed, rather than a version manager's.
system_python() { PATH=/usr/bin:$PATH command -v python3; }

# configure PRESET DIRECTORY [CMAKE OPTION...]
configure() {
  local preset=$1 directory=$root/$2 fresh=()
  shift 2
  # CMake refuses a build directory that was moved or copied with its checkout.
  grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$directory/CMakeCache.txt" || fresh=(--fresh)
  cmake -S "$root" -B "$directory" --preset "$preset" --log-level=WARNING "${fresh[@]}" "$@" >/dev/null
}
