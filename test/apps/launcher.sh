#!/bin/bash
# Tests objrdma-run. It is copied into a tree of empty libraries, so no transport is involved.
# usage: test/apps/launcher.sh PREFIX
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
installed=$(readlink -f "${1:?usage: test/apps/launcher.sh PREFIX}")/bin/objrdma-run
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"
# shellcheck source=test/apps/loading.sh
. "$(dirname "$0")/loading.sh"
unset LD_PRELOAD UCX_PLUGIN_PATH UCX_MODULES UCX_TLS SOFTNIC_PROFILE "${!OMPI_MCA_@}"
# A sanitized objrdma-run is itself started under the preloads of these cases.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LC_ALL=C

empty=$cases_dir/libempty.so
cc -shared -x c -o "$empty" /dev/null || exit 1

# Sets run, loader and softnic to the files of a new installation.
install_in() {
    local prefix
    prefix=$(pwd -P)/$1
    run=$prefix/bin/objrdma-run
    loader=$prefix/lib/libuct_objrdma.so.0
    softnic=$prefix/lib/objrdma/libsoftnic.so
    install -D "$installed" "$run"
    install -D "$empty" "$loader"
    install -D "$empty" "$softnic"
}

# expect_exit STATUS PATTERN COMMAND...
expect_exit() {
    local output status=0
    output=$("${@:3}" 2>&1) || status=$?
    expect_equal "$1" "$status"
    expect_match "$2" "$output"
}

preloads_only_the_loader() { expect_equal "$loader" "$("$run" -- printenv LD_PRELOAD)"; }

soft_adds_softnic() {
    expect_equal "$softnic:$loader" "$("$run" --soft -- printenv LD_PRELOAD)"
    expect_equal connectx "$("$run" --soft -- printenv SOFTNIC_PROFILE)"
}

libraries_reach_children() {
    expect_exit 0 "libsoftnic" "$run" --soft -- sh -c 'cat /proc/self/maps; true'
    expect_exit 0 "libuct_objrdma" "$run" -- sh -c 'cat /proc/self/maps; true'
}

profile_takes_any_case() { expect_equal iwarp "$("$run" --soft=iWARP printenv SOFTNIC_PROFILE)"; }

named_profile_beats_inherited() {
    export SOFTNIC_PROFILE=iwarp
    expect_equal iwarp "$("$run" --soft -- printenv SOFTNIC_PROFILE)"
    expect_equal roce "$("$run" --soft=roce -- printenv SOFTNIC_PROFILE)"
}

sets_defaults() {
    expect_equal $'objrdma\nany\nany' \
        "$("$run" -- printenv UCX_TLS OMPI_MCA_opal_common_ucx_{tls,devices})"
}

keeps_settings() {
    export UCX_TLS=objrdma,tcp OMPI_MCA_opal_common_ucx_tls=a OMPI_MCA_opal_common_ucx_devices=b
    expect_equal $'objrdma,tcp\na\nb' \
        "$("$run" -- printenv UCX_TLS OMPI_MCA_opal_common_ucx_{tls,devices})"
}

inherited_preload_stays_first() {
    expect_equal "$empty:libm.so.6:$softnic:$loader" \
        "$(LD_PRELOAD=":$empty  libm.so.6:" "$run" --soft -- printenv LD_PRELOAD)"
}

nesting_adds_nothing_twice() {
    expect_equal "$softnic:$loader" "$("$run" --soft -- "$run" --soft -- printenv LD_PRELOAD)"
    expect_equal "$softnic:$loader" "$("$run" --soft -- "$run" -- printenv LD_PRELOAD)"
    expect_equal "$softnic:$loader" "$("$run" -- "$run" --soft -- printenv LD_PRELOAD)"
}

inner_installation_wins() {
    local outer=$run
    install_in inner
    expect_equal "$softnic:$loader" "$("$outer" --soft -- "$run" --soft -- printenv LD_PRELOAD)"
}

works_through_a_link_on_path() {
    ln -s "$run" link
    expect_equal "$loader" "$(PATH=$PWD:$PATH link -- printenv LD_PRELOAD)"
}

arguments_pass_unchanged() {
    expect_equal '[--soft][][a b][--][--help]' "$("$run" printf '[%s]' --soft '' 'a b' -- --help)"
}

status_is_the_commands() { expect_exit 42 '^$' "$run" -- sh -c 'exit 42'; }

missing_command_gives_127() { expect_exit 127 "cannot run 'no-such'" "$run" -- no-such; }

unrunnable_command_gives_126() {
    touch plain
    expect_exit 126 'Permission denied' "$run" -- ./plain
}

refuses_bad_usage() {
    expect_exit 125 'no command given' "$run" --soft --
    expect_exit 125 'unrecognized option' "$run" --hard -- true
    expect_exit 125 "unknown profile 'efa'" "$run" --soft=efa -- true
    expect_exit 125 "unknown profile ''" "$run" --soft= -- true
    expect_exit 125 'write --soft=roce' "$run" --soft roce -- true
}

refuses_a_missing_library() {
    rm "$softnic"
    expect_exit 0 '^$' "$run" -- true
    expect_exit 125 'incomplete: .*/libsoftnic.so' "$run" --soft -- true
    rm -r prefix/lib
    expect_exit 125 'make install' "$run" -- true
}

refuses_a_prefix_that_preload_would_split() {
    local name
    for name in 'a b' a:b; do
        install_in "$name"
        expect_exit 125 "a space or a colon.*$name" "$run" -- true
    done
}

explains_itself() {
    expect_exit 0 '--soft\[=PROFILE\]' "$run" --help
    expect_exit 0 '^objrdma-run [0-9]+\.[0-9]+' "$run" --version
}

installed_then() {
    install_in prefix
    "$1"
}

for name in preloads_only_the_loader soft_adds_softnic libraries_reach_children \
    profile_takes_any_case named_profile_beats_inherited sets_defaults keeps_settings \
    inherited_preload_stays_first nesting_adds_nothing_twice inner_installation_wins \
    works_through_a_link_on_path arguments_pass_unchanged status_is_the_commands \
    missing_command_gives_127 unrunnable_command_gives_126 refuses_bad_usage \
    refuses_a_missing_library refuses_a_prefix_that_preload_would_split explains_itself \
    "${loading_cases[@]}"; do
    run_case "launcher.$name" installed_then "$name"
done
finish_cases
