# shellcheck shell=bash disable=SC2154 # 'launch' comes from fabric.sh.
# What ucx_info shows of the transport.

info_lists_the_transport() {
    expect_match "(^|[[:space:]])${1:-[[:alnum:]_]+:[0-9]+}(\$|[[:space:]])" "$(list_devices)"
}

info_shows_the_settings() {
    local name
    "${launch[@]}" ucx_info -f >settings
    for name in SOURCE_ADDRESS TIMEOUT PORT_RANGE TOS; do
        grep -q "^UCX_OBJRDMA_$name=" settings || fail "ucx_info -f lacks UCX_OBJRDMA_$name"
    done
}

info_shows_a_changed_setting() {
    UCX_OBJRDMA_TOS=96 "${launch[@]}" ucx_info -c >settings
    expect_equal UCX_OBJRDMA_TOS=96 "$(grep ^UCX_OBJRDMA_TOS= settings)"
}

info_endpoint_uses_the_transport() {
    "${launch[@]}" ucx_info -e -u tr >endpoint.log
    expect_match 'lane\[0\]: +[0-9]+:objrdma/' "$(<endpoint.log)"
}

info_cases() {
    run_case info.lists_the_transport info_lists_the_transport "$1"
    run_case info.shows_the_settings info_shows_the_settings
    run_case info.shows_a_changed_setting info_shows_a_changed_setting
    run_case info.endpoint_uses_the_transport info_endpoint_uses_the_transport
}
