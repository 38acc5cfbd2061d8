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

# The paths of the shared libraries that the file $1 needs, directly or not.
needed_libraries() {
    env -u LD_LIBRARY_PATH ldd "$1" | sed -n -E 's/.* => (.*) \(0x[0-9a-f]+\)$/\1/p'
}

# Copies the parts of Slang that vkml uses from the folder $1, a wheel's or a release's, to $2.
copy_slang() {
    mkdir -p "$2/include"
    cp -R "$1"/{,lib/}{libslang-{compiler,glsl}*.so*,slang-standard-module-*} "$2"
    cp "$1"/include/slang*.h "$2/include"
}

# Copies to the folder $2 the licence of the system's package that holds the library $1, with the
# common texts that it refers to.
copy_system_license() {
    local package texts
    if ! package=$(dpkg-query --search "*/${1##*/}" 2>/dev/null); then
        say "no Debian package holds $1; add its licence yourself if you pass vkml on"
        return
    fi
    package=${package%%:*}
    mapfile -t texts < <(grep -so '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' \
        "/usr/share/doc/$package/copyright" | sort -u)
    install -D -m 644 -t "$2/$package" "/usr/share/doc/$package/copyright" "${texts[@]}" ||
        say "the system lacks the licence of $package; add it yourself if you pass vkml on"
}
