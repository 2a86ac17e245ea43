#!/bin/bash
# Gives a UCX the back end of another release under its own one's name, and the reverse. That is
# what a vendor's build is to us whose layouts are not those of its number.
# usage: test/apps/layouts.sh PREFIX UCX [OTHER_PREFIX OTHER_UCX]...   (an empty UCX: the system's)
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
# shellcheck source=contrib/lib/devices.sh
. "$(dirname "$0")/../../contrib/lib/devices.sh"
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"
unset LD_LIBRARY_PATH

back_end_in() { readlink -f "$1"/lib/objrdma/libuct_objrdma_ucx*.so; }

release_in() { back_end_in "$1" | sed -E 's/.*_ucx(.*)\.so$/\1/'; }

# list_with PREFIX UCX BACK_END
list_with() {
    mkdir -p prefix/lib/objrdma
    cp -a "$1"/lib/libuct_objrdma.so* prefix/lib
    cp "$3" "prefix/lib/objrdma/libuct_objrdma_ucx$(release_in "$1").so"
    timeout --foreground 60 env "SOFTNIC_FABRIC=$PWD/fabric" \
        "LD_PRELOAD=$1/lib/objrdma/libsoftnic.so:$PWD/prefix/lib/libuct_objrdma.so.0" \
        "${2:+$2/bin/}ucx_info" -d >info.log 2>errors.log || fail "ucx_info ended with status $?"
    expect_match 'Transport: self' "$(<info.log)"
}

is_accepted() {
    list_with "$@"
    expect_match softnic0:1 "$(ports_of_transport objrdma <info.log)"
    expect_equal '' "$(<errors.log)"
}

is_refused() {
    list_with "$@"
    expect_equal '' "$(ports_of_transport objrdma <info.log)"
    expect_equal 1 "$(wc -l <errors.log)"
    expect_match '^objrdma: .*(not laid out as in UCX|undefined symbol|version .* not found)' \
        "$(<errors.log)"
}

prefix=$(readlink -f "$1") ucx=$2 release=$(release_in "$1")
run_case "layouts.${release}_on_$release" is_accepted "$prefix" "$ucx" "$(back_end_in "$prefix")"
while shift 2 && (($#)); do
    other=$(release_in "$1")
    [[ $other != "$release" ]] || continue
    run_case "layouts.${other}_on_$release" is_refused "$prefix" "$ucx" "$(back_end_in "$1")"
    run_case "layouts.${release}_on_$other" is_refused "$(readlink -f "$1")" "$2" \
        "$(back_end_in "$prefix")"
done
finish_cases
