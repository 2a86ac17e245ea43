#!/bin/bash
# The installed library, as a compiler and a linker see it.
# usage: test/apps/headers.sh PREFIX [UCX_PREFIX]
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
prefix=$(readlink -f "${1:?usage: test/apps/headers.sh PREFIX [UCX_PREFIX]}")
includes=("-I$prefix/include" ${2:+-isystem "$2/include"})
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"

# each_compiles_alone COMPILER LANGUAGE STANDARD
each_compiles_alone() {
    local header
    for header in "$prefix"/include/ucp_objrdma/*.h; do
        echo "#include <ucp_objrdma/${header##*/}>" |
            "$1" -x "$2" "-std=$3" -Wall -Wextra -pedantic -Werror "${includes[@]}" -fsyntax-only -
    done
}

exports_just_what_is_declared() {
    grep -ohE 'ucp_objrdma_[a-z0-9_]+\(' "$prefix"/include/ucp_objrdma/*.h | tr -d '(' |
        sort -u >declared
    nm -D --defined-only "$prefix"/lib/libucp_objrdma*.so |
        awk 'NF == 3 && $2 != "A" && $3 !~ /@UCP_OBJRDMA_PRIVATE_/ { sub(/@.*/, "", $3); print $3 }' |
        sort >exported
    grep -qx ucp_objrdma_window_open exported
    diff declared exported
}

run_case headers.compile_as_c11 each_compiles_alone cc c c11
run_case headers.compile_as_cxx11 each_compiles_alone c++ c++ c++11
run_case headers.match_the_exported_symbols exports_just_what_is_declared
finish_cases
