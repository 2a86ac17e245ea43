#!/bin/bash
# Two builds for two UCX releases, installed in one prefix, and the plugin path of UCX 1.22.
# usage: test/apps/releases.sh OLD_PREFIX OLD_UCX NEW_PREFIX NEW_UCX   (an empty UCX: the system's)
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
old=$(readlink -f "$1") old_bin=${2:+$2/bin/} new=$(readlink -f "$3") new_bin=${4:+$4/bin/}
# shellcheck source=contrib/lib/devices.sh
. "$(dirname "$0")/../../contrib/lib/devices.sh"
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"
export UCX_TLS=objrdma

# expect_transport UCX_BIN LAUNCHER...: listed once, and able to move data.
expect_transport() {
    local launch=(timeout --foreground 60 env "SOFTNIC_FABRIC=$PWD/fabric" "${@:2}")
    "${launch[@]}" "${1}ucx_info" -d >info.log 2>&1
    expect_equal 1 "$(ports_of_transport objrdma <info.log | grep -cx softnic0:1)"
    rm -f stats.log
    SOFTNIC_STATS=$PWD/stats.log "${launch[@]}" "${1}ucx_perftest" -l -t ucp_get -s 65536 -n 10 \
        -w 0 >perftest.log 2>&1
    (($(grep -oP '"rdma_read_bytes": *\K[0-9]+' stats.log) >= 655360)) || fail "too little was read"
}

# The second installation replaces the loader and adds its back end.
share_a_prefix() {
    cp -a "$1" prefix
    cp -a "$2/." prefix
    expect_transport "$old_bin" prefix/bin/objrdma-run --soft --
    expect_transport "$new_bin" prefix/bin/objrdma-run --soft --
}

plugin_path_needs_no_preload() {
    expect_transport "$new_bin" "UCX_PLUGIN_PATH=$new/lib" \
        "LD_PRELOAD=$new/lib/objrdma/libsoftnic.so"
}

plugin_path_and_preload_give_one_transport() {
    expect_transport "$new_bin" "UCX_PLUGIN_PATH=$new/lib" "$new/bin/objrdma-run" --soft \
        --load=preload --
}

# The preload stands for a program that is linked to another installation.
launcher_plugs_in_once() {
    cp -a "$new" prefix
    expect_equal '' "$(prefix/bin/objrdma-run -- printenv LD_PRELOAD)"
    expect_transport "$new_bin" prefix/bin/objrdma-run --soft --
    expect_transport "$new_bin" prefix/bin/objrdma-run --soft -- \
        env "LD_PRELOAD=$new/lib/objrdma/libsoftnic.so:$new/lib/libuct_objrdma.so.0"
    # This one has no back end for the release.
    expect_transport "$new_bin" prefix/bin/objrdma-run --soft -- \
        env "LD_PRELOAD=$new/lib/objrdma/libsoftnic.so:$old/lib/libuct_objrdma.so.0"
}

missing_back_end_gets_one_line() {
    cp -a "$new" prefix
    rm prefix/lib/objrdma/libuct_objrdma_ucx1.22.so
    SOFTNIC_FABRIC=$PWD/fabric timeout --foreground 60 prefix/bin/objrdma-run --soft -- \
        "${new_bin}ucx_info" -d >info.log 2>errors.log
    expect_equal '' "$(ports_of_transport objrdma <info.log)"
    expect_match 'Transport: self' "$(<info.log)"
    expect_equal 1 "$(cat info.log errors.log | grep -c 'objrdma.*1\.22')"
}

run_case releases.new_over_old share_a_prefix "$old" "$new"
run_case releases.old_over_new share_a_prefix "$new" "$old"
for name in plugin_path_needs_no_preload plugin_path_and_preload_give_one_transport \
    launcher_plugs_in_once missing_back_end_gets_one_line; do
    run_case "releases.$name" "$name"
done
finish_cases
