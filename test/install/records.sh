# shellcheck shell=bash disable=SC2154,SC2317 # The runner sets variables; run_case calls these.
# What earlier releases promised: their interface, and their data directories.

public_interface() { python3 -B "$here/public_interface.py" "--ucx=$ucx" "$@"; }

recorded_store() {
    ENDPOINT=${endpoint:-} PYTHONPATH=$here/../s3/gateway python3 -B "$here/recorded_store.py" "$@"
}

# make_records RELEASE
make_records() {
    public_interface "$prefix" >"$here/recorded/$1.interface"
    serve_s3 --listen 127.0.0.1:0
    recorded_store fill
    printf 123456789 | objrdma cp - "$url/b/through-ucx"
    recorded_store dump >"$here/recorded/$1.store.json"
    stop_server
}

opens_the_data_directory() {
    recorded_store restore "$1"
    serve_s3 --listen 127.0.0.1:0
    recorded_store compare "$1"
    expect_equal 'first second third' "$(objrdma cp "$url/b/finished" -)"
    expect_equal 123456789 "$(objrdma cp "$url/b/through-ucx" -)"

    # Only the recorded checksum can tell this.
    touch -r data/b/through-ucx written
    printf 123456780 >data/b/through-ucx
    touch -r written data/b/through-ucx
    refuses 1 'CRC32C|checksum' cp "$url/b/through-ucx" fetched
    stop_server
}

# judges PATTERN HEADER_EDIT [RECORD_EDIT]: a change to today's interface gets that objection, or none.
judges() {
    local verdict
    mkdir -p changed/include
    cp -r "$prefix/include/ucp_objrdma" changed/include
    ln -s "$prefix/lib" changed/lib
    sed -i -E "$2" changed/include/ucp_objrdma/*.h
    public_interface "$prefix" | sed -E "${3:-}" >record
    if verdict=$(public_interface changed record 2>&1); then verdict=compatible; fi
    expect_match "$1" "$verdict"
}

rule_cases() {
    run_case interface.allows_growth judges '^compatible$' \
        's/^} ucp_objrdma_(window_params|result)_t/long added; &/; s/reserved\[2\]/added, reserved[1]/'
    run_case interface.refuses_a_moved_member judges 'token_attr_t.rkey was' 's/uint32_t rkey;/long more; &/'
    run_case interface.refuses_a_longer_array_element judges 'size ucp_objrdma_rdmo_piece_t was' \
        's/^} ucp_objrdma_rdmo_piece_t/long more; &/'
    run_case interface.refuses_other_values judges 'VIA_DC was.*KEY_MAX was|KEY_MAX was.*VIA_DC was' \
        's/VIA_DC = 2/VIA_DC = 9/; s/(define UCP_OBJRDMA_KEY_MAX +)1024/\1512/'
    run_case interface.refuses_another_prototype judges 'function ucp_objrdma_crc32c was' \
        's/\(uint32_t crc,/(uint64_t crc,/'
    run_case interface.refuses_new_symbols judges 'no part of the API.*version of its own' '' \
        '/^symbol (back-end|.* ucp_objrdma_import:)/d'
}

has_extended_attributes() {
    python3 -c 'import os, sys; os.setxattr(sys.argv[1], "user.test", b"")' "$cases_dir" 2>/dev/null
}

record_cases() {
    local record release
    for record in "$here"/recorded/*.interface; do
        release=$(basename "$record" .interface)
        run_case "interface.keeps_$release" public_interface "$prefix" "$record"
        if has_extended_attributes; then
            run_case "store.opens_$release" opens_the_data_directory "${record%.*}.store.json"
        else
            skip_case "store.opens_$release" "TMPDIR has no extended attributes"
        fi
    done
    rule_cases
}
