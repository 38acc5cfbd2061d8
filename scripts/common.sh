# shellcheck shell=bash
# Sourced by the other scripts, which all run from the top of the checkout.

set -euo pipefail
shopt -s nullglob

say() {
    printf 'vkml: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Sets $scratch to a new folder, named after the path $1, that goes when the script ends. Being on
# the same file system, what is finished there can be renamed to $1 in one step.
make_scratch_beside() {
    mkdir -p "$(dirname "$1")"
    scratch=$(mktemp -d "$1.partial.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
}

# Waits until no other process is making the path $1, and keeps others out until the script ends.
lock() {
    mkdir -p "$(dirname "$1")"
    exec 9>"$1.lock"
    flock 9
}

# Copies the parts of Slang that vkml uses from the folder $1, a wheel's or a release's, to $2.
copy_slang() {
    mkdir -p "$2/include"
    cp -R "$1"/{,lib/}{libslang-{compiler,glsl}*.so*,slang-standard-module-*} "$2"
    cp "$1"/include/slang*.h "$2/include"
}
