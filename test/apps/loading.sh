# shellcheck shell=bash disable=SC2034,SC2154 # launcher.sh sets run, loader, softnic and installed.
# Preload or plug-in, and 'objrdma env'. These are cases of launcher.sh.

# with_back_ends RELEASE...: sets plugins.
with_back_ends() {
    local release
    plugins=${softnic%/*}/objrdma-plugin
    mkdir -p "$plugins"
    ln -sf ../../libuct_objrdma.so.0 "$plugins"
    for release; do touch "${softnic%/*}/libuct_objrdma_ucx$release.so"; done
}

# shellcheck disable=SC2016 # The inner shell expands.
ways() { "$@" sh -c 'echo "${LD_PRELOAD-unset} ${UCX_PLUGIN_PATH-unset}"'; }

new_ucx_gets_no_preload() {
    with_back_ends 1.22 1.100 2.0
    expect_equal "unset $plugins" "$(ways "$run" --)"
    expect_equal "$softnic $plugins" "$(ways "$run" --soft -- "$run" --soft --)"
    expect_equal "libm.so.6 $plugins:/theirs" \
        "$(LD_PRELOAD=libm.so.6 UCX_PLUGIN_PATH=/theirs:/old/objrdma-plugin ways "$run" --)"
}

any_older_back_end_keeps_the_preload() {
    local release
    for release in 1.9 1.13 1.21; do
        install_in "with$release"
        with_back_ends 1.22 "$release"
        expect_equal "$loader unset" "$(ways "$run" --)"
    done
}

preload_stays_where_a_plugin_might_not_load() {
    with_back_ends 1.22
    expect_equal "$loader unset" "$(UCX_MODULES=ib,rdmacm ways "$run" --)"
    expect_equal "$loader unset" "$(ways "$run" --load=preload -- "$run" --)"
    rm -r "$plugins"
    expect_equal "$loader unset" "$(ways "$run" --)"
    expect_exit 125 'incomplete: .*/objrdma-plugin/' "$run" --load=plugin -- true
}

load_overrides() {
    with_back_ends 1.13 1.22
    expect_equal "unset $plugins" "$(ways "$run" -- "$run" --load=Plugin --)"
    expect_equal "$loader unset" "$(ways "$run" --load plugin -- "$run" --load=preload --)"
    expect_exit 125 "takes auto, preload or plugin, not 'both'" "$run" --load=both -- true
}

# Sets objrdma to a copy of the command beside objrdma-run.
with_command() {
    objrdma=${run%-run}
    cp "${installed%-run}" "$objrdma"
    export LD_LIBRARY_PATH=${installed%/bin/*}/lib
}

# Prints the variables that "$@" env -0 shows and this shell does not.
changes() { comm -z -23 <("$@" env -0 | sort -z) <(env -0 | sort -z) | grep -zvE '^(_|SHLVL)=' | tr '\0' '\n'; }

# applied TIMES OPTION...: what as many evals change in a POSIX shell.
applied() {
    # shellcheck disable=SC2016 # The inner shell expands.
    changes sh -c 'for _ in $(seq "$1"); do eval "$("$2" env $3)"; done; shift 3; exec "$@"' \
        - "$1" "$objrdma" "${*:2}"
}

expect_env_like_run() {
    local wanted
    wanted=$(changes "$run" "$@" --)
    expect_match OMPI_MCA "$wanted"
    expect_equal "$wanted" "$(applied 1 "$@")"
    expect_equal "$wanted" "$(applied 2 "$@")"
}

env_sets_what_run_sets() {
    with_command
    with_back_ends 1.22
    expect_env_like_run
    UCX_TLS=$'odd \'"$(false)\n\\' LD_PRELOAD=libm.so.6 expect_env_like_run --soft=roce
    UCX_PLUGIN_PATH=$plugins expect_env_like_run --load=preload
    expect_equal 'unset UCX_PLUGIN_PATH' \
        "$(UCX_PLUGIN_PATH=$plugins "$objrdma" env --load=preload | grep PLUGIN)"
}

env_quotes_any_prefix() {
    # shellcheck disable=SC2016 # The name must hold them as they are.
    install_in 'it'\''s "a" $(touch run) `touch run` \ * é'$'\n;'
    with_command
    with_back_ends 1.22
    expect_env_like_run
    eval "$("$objrdma" env)"
    expect_equal "$plugins" "$UCX_PLUGIN_PATH"
    [[ ! -e run ]] || fail "the shell ran a part of the path"
}

env_prints_no_log() {
    with_command
    expect_equal "$("$objrdma" env)" "$(UCX_LOG_LEVEL=debug UCX_MEM_LOG_LEVEL=debug "$objrdma" env 2>log)"
    grep -q 'UCX  DEBUG' log
}

env_prints_nothing_when_it_fails() {
    install_in 'a b'
    with_command
    expect_exit 1 '^objrdma: LD_PRELOAD cannot hold a space or a colon' "$objrdma" env
    expect_equal '' "$("$objrdma" env)"
    expect_exit 2 'write --soft=roce' "$objrdma" env --soft roce
    expect_exit 2 "to run 'ls', use objrdma-run" "$objrdma" env ls
}

loading_cases=(new_ucx_gets_no_preload any_older_back_end_keeps_the_preload
    preload_stays_where_a_plugin_might_not_load load_overrides env_sets_what_run_sets
    env_quotes_any_prefix env_prints_no_log env_prints_nothing_when_it_fails)
