# shellcheck shell=bash disable=SC2154 # endpoint and the fabric's variables are the runner's.
# hipobj-rc-v2 through the command. The protocol's corners are in s3_gtest.

hipobj_cp() { objrdma cp --endpoint-url "$endpoint" --dialect=hipobject-v2 --json "$@"; }

hipobj_round_trip() {
    hipobj_cp --rdma=require --part-size 5M sent 's3://bucket/a key & more' >put.json
    hipobj_cp --rdma=require --part-size 5M 's3://bucket/a key & more' fetched >get.json
    stop_server
}

# Only one part fits the staging at a time, so the others are told to wait.
hipobj_moves_parts_through_small_staging() {
    mkdir -p data/bucket
    make_file sent 11000000
    serve_s3 --session-memory 6M
    expect_carried write 22000000 hipobj_round_trip
    cmp sent 'data/bucket/a key & more'
    cmp sent fetched
    expect_match CompleteMultipartUpload "$(<server.log)"
}

hipobj_is_refused_on_iwarp() {
    mkdir -p data/bucket
    make_file sent 1000
    serve_s3
    refuses 1 'iWARP, which cannot pair' cp --endpoint-url "$endpoint" --dialect=hipobject-v2 \
        --rdma=require sent s3://bucket/key
    [[ ! -e data/bucket/key ]] || fail "a refused put stored something"
    expect_match '"via": ?"http"' "$(hipobj_cp sent s3://bucket/key)"
    cmp sent data/bucket/key
    stop_server
}

# On other fabrics the client's cases cover this dialect, with far fewer bytes.
hipobj_s3_cases() {
    case $soft_profile in
    iwarp) run_case hipobj.is_refused_on_iwarp hipobj_is_refused_on_iwarp ;;
    ?*) run_case hipobj.moves_parts_through_small_staging hipobj_moves_parts_through_small_staging ;;
    esac
}
