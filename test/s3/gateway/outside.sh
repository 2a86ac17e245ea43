# shellcheck shell=bash disable=SC2154,SC2317 # The runner sets variables; run_case calls these.
# Everyday S3 tools against the gateway.

# run_s3_tool COMMAND...: it knows no endpoint but the gateway, and no retry hides a failure.
run_s3_tool() {
    timeout "${APPS_TIMEOUT:-90}" env HOME="$PWD" NO_PROXY='*' no_proxy='*' AWS_PAGER= \
        AWS_EC2_METADATA_DISABLED=true AWS_DEFAULT_REGION=eu-west-3 AWS_MAX_ATTEMPTS=1 "$@"
}

# A tree with awkward names, an empty file, and one that takes several parts.
make_tool_tree() {
    make_file tree/large 17000001
    make_file tree/empty 0
    make_file 'tree/a b+c/<d>&é%41.txt' 1000
    make_file tree/a..b/c/d 70000
}

# Fills the folder 'expected', and rdma/ of the bucket, in every way that RDMA can.
put_by_rdma() {
    local dialect
    make_file expected/ucx 300000
    objrdma cp expected/ucx "$url/bucket/rdma/ucx"
    for dialect in objrdma cuobject hipobject-v2; do
        [[ $profile == connectx || $dialect == objrdma ]] || continue
        make_file "expected/$dialect" 9000001
        objrdma cp --endpoint-url "$endpoint" --rdma=require --dialect="$dialect" \
            "expected/$dialect" "s3://bucket/rdma/$dialect"
    done
    make_file expected/by-hand 1000
    cp expected/by-hand data/bucket/rdma/
    expect_equal '' "$(grep -E 'via http in .*: bucket/rdma/' server.log | grep -v ' 0 bytes')"
}

# A tool may hide a refusal, or take a slower way around it.
expect_no_refusal() {
    stop_server
    expect_equal '' "$(grep -E '^[^ ]+ [^ ]+ [^ ]+ [A-Za-z0-9]+: (40[03]|5)' server.log)"
}

# awscli_works PROGRAM [tls]: over TLS a current one sends aws-chunked bodies with a trailer.
awscli_works() {
    local aws=(run_s3_tool "$1") options=() trust=() link
    if [[ ${2:-} == tls ]]; then
        make_gateway_certificate own
        options=(--tls-cert own.crt --tls-key own.key) trust=(--cacert own.crt)
        export AWS_CA_BUNDLE=$PWD/own.crt
    fi
    serve_s3 --listen 127.0.0.1:0 "${options[@]}"
    aws+=(--endpoint-url "$endpoint" s3)
    make_tool_tree

    "${aws[@]}" mb s3://bucket
    "${aws[@]}" sync --quiet --metadata colour=blue tree s3://bucket/tree
    diff -r tree data/bucket/tree
    grep 'CompleteMultipartUpload: 200.*: bucket/tree/large' server.log
    expect_equal '' "$("${aws[@]}" sync --dryrun --size-only --page-size 1 tree s3://bucket/tree)"
    "${aws[@]}" cp --quiet --recursive s3://bucket/tree s3://bucket/copy
    grep 'UploadPartCopy: 200.*: bucket/copy/large' server.log
    link=$("${aws[@]}" presign s3://bucket/copy/large)
    curl -sSf --noproxy '*' "${trust[@]}" -D headers "$link" | cmp - tree/large
    grep -i '^x-amz-meta-colour: blue' headers

    put_by_rdma
    expect_equal 'PRE copy/ PRE rdma/ PRE tree/' \
        "$("${aws[@]}" ls --page-size 2 s3://bucket | xargs)"
    "${aws[@]}" sync --quiet s3://bucket back
    diff -r tree back/tree
    diff -r tree back/copy
    diff -r expected back/rdma
    objrdma cp -r --endpoint-url "$endpoint" --rdma=require s3://bucket/tree by-rdma
    diff -r tree by-rdma
    "${aws[@]}" rb --force s3://bucket
    expect_equal '' "$(ls data)$(files_in data)"
    expect_no_refusal
}

rclone_works() {
    serve_s3 --listen 127.0.0.1:0
    local rclone=(run_s3_tool "$outside/rclone" --config /dev/null --retries 1 --low-level-retries 1
        --s3-provider Other --s3-env-auth --s3-endpoint "$endpoint" --s3-upload-cutoff 5M
        --s3-copy-cutoff 5M --s3-list-chunk 2)
    make_tool_tree
    make_file $'tree/line\nbreak' 10

    "${rclone[@]}" sync tree :s3:bucket/tree
    grep 'CompleteMultipartUpload: 200.*: bucket/tree/large' server.log
    "${rclone[@]}" check --s3-list-version 2 tree :s3:bucket/tree 2>check.log
    ! grep 'could not be checked' check.log || fail "an object has no MD5"
    rm tree/empty
    touch -d 2001-02-03 tree/a..b/c/d
    "${rclone[@]}" sync tree :s3:bucket/tree
    "${rclone[@]}" copy :s3:bucket/tree :s3:bucket/copy
    grep 'UploadPartCopy: 200.*: bucket/copy/large' server.log

    put_by_rdma
    expect_equal 'copy/ rdma/ tree/' "$("${rclone[@]}" lsf :s3:bucket | xargs)"
    "${rclone[@]}" check expected :s3:bucket/rdma
    "${rclone[@]}" copy :s3:bucket back
    diff -r tree back/tree
    diff -r tree back/copy
    diff -r expected back/rdma
    expect_equal 2001-02-03 "$(date -r back/copy/a..b/c/d +%F)"
    "${rclone[@]}" purge :s3:bucket
    expect_equal '' "$(ls data)$(files_in data)"
    expect_no_refusal
}

gateway_outside_cases() {
    run_case gateway.debian_awscli awscli_works /usr/bin/aws
    run_case gateway.current_awscli awscli_works "$outside/aws" tls
    run_case gateway.rclone rclone_works
}
