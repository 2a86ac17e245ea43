#!/bin/bash
# Builds the whole product on a newer UCX than the base's, and on headers that must be refused.
# usage: test/apps/builds.sh DIR UCX BASE_PREFIX BASE_UCX   (an empty BASE_UCX: the system's)
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
root=$(readlink -f "$(dirname "$0")/../..")
whole=$(readlink -m "$1") ucx=$2 base=$(readlink -f "$3") base_ucx=$4
# shellcheck source=test/apps/cases.sh
. "$root/test/apps/cases.sh"
unset LD_LIBRARY_PATH

# expect_health PREFIX LIBDIR. The doctor imports a token, and sends an object to its own server.
expect_health() {
    SOFTNIC_FABRIC=$PWD/fabric LD_LIBRARY_PATH=$1/lib:$2 timeout --foreground 120 \
        "$1/bin/objrdma-run" --soft -- "$1/bin/objrdma" doctor >doctor.log 2>&1
    ! grep -E 'UCX +(WARN|ERROR)' doctor.log || fail "UCX complained"
}

whole_product_works() {
    "$root/contrib/lib/build" "$whole" --disable-tests --enable-werror --with-ucx="$ucx" CFLAGS=-O0 \
        >build.log 2>&1
    expect_health "$whole/prefix" "$ucx/lib"
}

whole_product_serves_the_older_ucx() {
    cp -a "$whole/prefix" prefix
    rm prefix/lib/objrdma/libuct_objrdma_ucx*.so
    cp "$base"/lib/objrdma/libuct_objrdma_ucx*.so prefix/lib/objrdma
    expect_health "$PWD/prefix" "${base_ucx:+$base_ucx/lib:}$(pkg-config --variable=libdir ucx)"
}

# change_header HEADER SED_SCRIPT, in a copy below ./ucx
change_header() {
    mkdir -p ucx/include
    cp -r "$ucx"/include/uc[mpst] ucx/include
    sed -i -E "$2" "ucx/include/$1"
    ! cmp -s "$ucx/include/$1" "ucx/include/$1" || fail "$1 is unchanged"
}

unknown_release_is_refused() {
    change_header uct/api/version.h 's/(define UCT_VERNO_MINOR) .*/\1 21/'
    ! "$root/configure" --with-ucx=ucx >output.log 2>&1 || fail "configure accepted it"
    expect_match 'error: UCX 1.21 has no back end.* 1.13 ' "$(tail -n 1 output.log)"
}

further_operation_is_refused() {
    change_header uct/api/tl.h 's/^\} uct_iface_ops_t;/void (*further)(void); &/'
    ! cc -fsyntax-only -D_GNU_SOURCE -isystem ucx/include "-I$root/src/uct/objrdma" \
        "$root/src/uct/objrdma/abi/probe.c" >output.log 2>&1 || fail "it compiled"
    expect_match 'uct_iface_ops_t is not the one that this UCX release' "$(<output.log)"
}

for name in whole_product_works whole_product_serves_the_older_ucx unknown_release_is_refused \
    further_operation_is_refused; do
    run_case "builds.$name" "$name"
done
finish_cases
