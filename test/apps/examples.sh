#!/bin/bash
# Builds examples/ against an installed library, as its comments say, and runs them on softnic.
# usage: test/apps/examples.sh PREFIX
# shellcheck disable=SC2317 # The cases are called through run_case.
set -u
prefix=$(readlink -f "${1:?usage: test/apps/examples.sh PREFIX}")
examples=$(readlink -f "$(dirname "$0")/../../examples")
# shellcheck source=test/apps/cases.sh
. "$(dirname "$0")/cases.sh"
# shellcheck source=test/apps/fabric.sh
. "$(dirname "$0")/fabric.sh"

build() {
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs ucp-objrdma)
    (($(wc -l <"$examples/$1.c") < 100)) || fail "$1.c is too long for an example"
    cc -std=c11 -Wall -Werror "$examples/$1.c" "${flags[@]}" -o "$1"
}

client_and_server() {
    local address
    build object_client
    build object_server
    mkfifo ready
    "${launch[@]}" ./object_server >ready 2>server.log &
    read -r _ _ address <ready

    expect_equal $'put: 9 bytes, CRC32C e3069283\nget: 9 bytes, CRC32C e3069283\n123456789' \
        "$("${launch[@]}" ./object_client "$address" 123456789)"
    if "${launch[@]}" ./object_client "$address" "$(printf '%5000s' x)" 2>client.log; then
        fail "the server took an object that it has no room for"
    fi
    expect_match 'cannot put: .*at most 4 KiB' "$(<client.log)"
}

shared_log() {
    local ticket pointer key
    build shared_log
    mkfifo lines
    "${launch[@]}" ./shared_log 127.0.0.1:0 >lines 2>owner.log &
    exec 3<lines
    read -r _ ticket pointer key <&3

    printf 'one\ntwo\n' | "${launch[@]}" ./shared_log "$ticket" "$pointer" "$key"
    if echo stray | "${launch[@]}" ./shared_log "$ticket" "$pointer" 1 2>writer.log; then
        fail "the worker took a key that the client never made"
    fi
    expect_match 'no such key' "$(<writer.log)"

    # A writer flushes before it waits for more input, so it fails while that is still open.
    mkfifo input
    exec 4<>input
    echo stray >&4
    "${launch[@]}" ./shared_log "$ticket" "$pointer" 1 <input 2>idle.log || true
    expect_match 'no such key' "$(<idle.log)"
    echo three | "${launch[@]}" ./shared_log "$ticket" "$pointer" "$key"
    expect_equal $'one\ntwo\nthree' "$(head -n 3 <&3)"
}

choose_fabric "$prefix" connectx '' ''
run_case examples.client_and_server client_and_server
run_case examples.shared_log shared_log
finish_cases
