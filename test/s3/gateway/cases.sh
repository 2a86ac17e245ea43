# shellcheck shell=bash disable=SC2154,SC2317 # The runner sets variables; run_case calls these.
# The gateway, as seen by a client that writes its own HTTP.

# check_gateway TEST...: runs those of this folder's Python tests against the running gateway.
check_gateway() {
    # The holder is not installed, so it needs the launcher to find the transport.
    local holder=("${launch[@]}")
    [[ -n $profile ]] || holder+=("$build/prefix/bin/objrdma-run" --)
    holder+=("$build/test/s3/token_holder")
    ENDPOINT=$endpoint SERVER=$server HOLDER=${holder[*]@Q} PYTHONPATH=$here/gateway \
        python3 -B -m unittest "$@"
}

# gateway_passes 'TEST...' [OPTION...]
gateway_passes() {
    local tests
    read -ra tests <<<"$1"
    mkdir data
    serve_s3 "${@:2}"
    check_gateway "${tests[@]}"
    stop_server
}

gateway_never_dials() {
    gateway_passes "$@"
    expect_equal '0 0' "$(jq -rs '"\(map(.cm_connects) | add) \(map(.send_wrs) | add)"' stats.log)"
}

gateway_without_a_device() {
    UCX_NET_DEVICES=missing:1 serve_s3
    check_gateway test_tokens.NeverDialled
    stop_server
    grep 'tokens will be declined' server.log
}

gateway_with_a_stalled_device() {
    SOFTNIC_FAULTS="$1" serve_s3 "${@:3}"
    check_gateway "test_tokens.Stalled.$2"
    kill -TERM "$server" 2>/dev/null || true
    expect_end server 0
}

gateway_stops_gently() {
    serve_s3 "$@"
    check_gateway test_server.Stopping
    expect_end server 0
}

gateways_share_a_directory() {
    local abandoned=data/.objrdma/multipart/0 other
    make_file $abandoned/part-00001 1
    touch -d '8 days ago' $abandoned
    serve_s3_as second
    other=$endpoint
    [[ ! -e $abandoned ]]
    serve_s3
    SECOND=$other check_gateway test_server.TwoServers
}

# curl_s3 ARGUMENT...: curl's own signer.
curl_s3() {
    curl -sS --fail-with-body --noproxy '*' --max-time "${APPS_TIMEOUT:-90}" \
        --aws-sigv4 aws:amz:us-east-1:s3 --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
        -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
}

# With the least staging, the two servers' transfers must take turns at the same buffers.
gateway_beside_ucx() {
    local name jobs=()
    make_file sent 3000001
    mkdir -p data/b
    serve_s3 --listen 127.0.0.1:0 --staging 64K --allow-dial 127.0.0.0/8,::1
    for name in 1 2; do
        objrdma cp sent "$url/b/ucx$name" &
        jobs+=($!)
        objrdma cp --endpoint-url "$endpoint" --rdma=require sent "s3://b/s3$name" &
        jobs+=($!)
    done
    for name in "${jobs[@]}"; do wait "$name"; done
    curl_s3 "$endpoint/b/ucx1" | cmp - sent
    objrdma cp "$url/b/s32" - | cmp - sent
    curl_s3 -I "$endpoint/b/ucx2" | grep -iE '^etag: "[0-9a-f]{32}-1"'
    stop_server
}

gateway_limits_ucx_too() {
    make_file sent 100
    serve_s3 --listen 127.0.0.1:0 --allow-dial 127.128.0.0/9
    refuses 4 'outside the networks' cp sent "$url/b/k"
    expect_equal '' "$(files_in data)"
}

gateway_speaks_tls() {
    make_gateway_certificate own
    make_gateway_certificate other
    make_file sent 1000001
    mkdir -p data/b
    refuses 1 'belong together' serve --s3 127.0.0.1:0 --tls-cert own.crt --tls-key other.key data
    serve_s3 --tls-cert own.crt --tls-key own.key
    expect_match ^https:// "$endpoint"
    curl_s3 --cacert own.crt -T sent "$endpoint/b/k"
    curl_s3 --cacert own.crt "$endpoint/b/k" | cmp - sent
    stop_server
}

gateway_refuses_bad_options() {
    refuses 2 'both --tls-cert and --tls-key' serve --s3 127.0.0.1:0 --tls-cert a data
    refuses 2 'need --s3' serve --listen 127.0.0.1:0 --max-connections 1 data
    refuses 2 'is not a network' serve --s3 127.0.0.1:0 --allow-dial 127.0.0.0/33 data
    refuses 2 'is empty' serve --s3 127.0.0.1:0 --allow-dial '' data
    refuses 2 'at least 64K' serve --s3 127.0.0.1:0 --staging 1K data
    refuses 1 'cannot read a:' serve --s3 127.0.0.1:0 --tls-cert a --tls-key b data
    refuses 2 'not a URL' serve --s3 http://127.0.0.1:0 data
    refuses 1 'no port' serve --s3 127.0.0.1 data
    serve_s3
    refuses 1 'already in use' serve --s3 "${endpoint#http://}" data
}

gateway_plain_cases() {
    local name held='read hold min_bytes=4096 count=all'
    for name in signatures bodies objects lists multipart; do
        run_case "gateway.$name" gateway_passes "test_$name"
    done
    run_case gateway.sizes gateway_passes test_server.Sizes
    run_case gateway.limits gateway_passes test_server.Limits --max-connections 4
    run_case gateway.silence gateway_passes test_server.Silence --timeout 1
    run_case gateway.read_only gateway_passes test_server.ReadOnly --read-only --anonymous
    run_case gateway.stops_gently gateway_stops_gently --listen 127.0.0.1:0
    run_case gateway.two_share_a_directory gateways_share_a_directory
    for name in beside_ucx limits_ucx_too speaks_tls refuses_bad_options without_a_device; do
        run_case "gateway.$name" "gateway_$name"
    done

    run_case gateway.token_refusals gateway_passes test_tokens.Refusals
    run_case gateway.token_of_a_stranger gateway_never_dials test_tokens.Strangers
    run_case gateway.token_from_elsewhere gateway_never_dials test_tokens.NeverDialled \
        --allow-dial 127.128.0.0/9
    run_case gateway.token_client_leaves gateway_with_a_stalled_device \
        "$held; ${held/read/write}" test_client_leaves
    run_case gateway.token_deadline gateway_with_a_stalled_device "$held" test_deadline --timeout 1
    run_case gateway.token_second_signal gateway_with_a_stalled_device "$held" test_second_signal
}

gateway_s3_cases() {
    local chosen=test_tokens.Transfers
    [[ $profile != roce && $profile != iwarp ]] || chosen+=' test_tokens.WithoutDc'
    run_case gateway.token_transfers expect_carried rdma 2200002 gateway_passes "$chosen"
    [[ $profile != connectx ]] || gateway_plain_cases
}
