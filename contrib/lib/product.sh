# shellcheck shell=bash
# Builds the product without its tests. Needs messages.sh.

# build_product DIR UCX_PREFIX [CONFIGURE_ARGUMENT...]
# Quiet unless it fails. The result is in DIR/prefix.
build_product() {
    say "building in $1"
    mkdir -p "$1"
    timeout --foreground 900 "${BASH_SOURCE[0]%/*}/build" "$1" ${2:+"--with-ucx=$2"} "${@:3}" \
        ac_cv_header_gtest_gtest_h=no >"$1/build.log" 2>&1 </dev/null && return
    tail -n 20 "$1/build.log" >&2
    die "the build failed; its log is $1/build.log"
}
