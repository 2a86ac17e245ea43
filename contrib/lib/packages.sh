# shellcheck shell=bash
# Installs Debian and Ubuntu packages. Needs messages.sh.

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null && sudo "$@"
    fi
}

apt_get_as_root() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        timeout --foreground 1200 apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null
}

# Runs a command that needs current package lists: if it fails, refreshes them and tries once more.
with_package_lists() { "$@" || { apt_get_as_root update && "$@"; }; }

is_installed() { [[ $(dpkg-query -W -f '${Status}' "$1" 2>/dev/null) == *' installed'* ]]; }

# Installs those of the packages that are missing, or ends the script and names them.
require_packages() {
    local package output missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    output=$(with_package_lists apt_get_as_root install -y --no-install-recommends \
        "${missing[@]}" 2>&1) && return
    [[ -z $output ]] || tail -n 20 <<<"$output" >&2
    die "cannot install packages; as root, run: apt-get install ${missing[*]}"
}
