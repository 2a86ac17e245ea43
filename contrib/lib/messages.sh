# shellcheck shell=bash
# Messages to the user, under the script's name.

say() { printf '%s: %s\n' "${program:-${0##*/}}" "$*" >&2; }

die() {
    say "$*"
    exit "${die_status:-1}"
}
