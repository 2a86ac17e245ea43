# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# The client against S3 servers that know no RDMA.

# shellcheck source=contrib/lib/ports.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../contrib/lib/ports.sh"

# client_start_outside COMMAND...: on the loopback address of $AWS_ENDPOINT_URL. Its data is not
# worth the wait for a clean stop.
client_start_outside() {
    HOME=$PWD TMPDIR=$PWD AWS_EC2_METADATA_DISABLED=true \
        timeout --kill-after 0.2 300 "$@" >outside.log 2>&1 &
    wait_for_listener "${AWS_ENDPOINT_URL##*:}" $! || fail "the server did not start"
}

client_aws() {
    HOME=$PWD AWS_EC2_METADATA_DISABLED=true AWS_DEFAULT_REGION=us-east-1 AWS_MAX_ATTEMPTS=8 \
        timeout 90 "$outside/aws" --endpoint-url "$AWS_ENDPOINT_URL" "$@"
}

client_start_minio() {
    local port
    port=$(free_port)
    export AWS_ENDPOINT_URL=http://127.0.0.1:$port
    MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
        MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY \
        client_start_outside "$outside/minio" server --quiet --address "127.0.0.1:$port" store
}

client_start_seaweedfs() {
    local part port options=()
    for part in {master,volume,filer}.port{,.grpc} s3.port{.grpc,}; do
        while port=$(free_port) && [[ ${options[*]} == *=$port* ]]; do :; done
        options+=("-$part=$port")
    done
    export AWS_ENDPOINT_URL=http://127.0.0.1:$port
    mkdir store
    client_start_outside "$outside/weed" server -dir=store -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 \
        -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.preStopSeconds=0 \
        -volume.minFreeSpace=0 -s3.port.iceberg=0 -filer.localSocket=filer.sock \
        -s3.localSocket=s3.sock "${options[@]}"
}

# client_without_rdma SERVER. The bucket keeps versions, so an object that was ever empty shows.
client_without_rdma() {
    local dialect file key=$'odd/<a> & 100%+ ü'
    "client_start_$1"
    client_aws s3api create-bucket --bucket bucket >aws.log
    client_aws s3api put-bucket-versioning --bucket bucket --versioning-configuration Status=Enabled
    make_file small 70000
    make_file large 11000000
    for dialect in objrdma cuobject hipobject-v2; do
        for file in small large; do
            make_file old 1000
            objrdma cp --rdma=off old "s3://bucket/$file"
            refuses 1 'RDMA is required' cp --rdma=require --dialect=$dialect $file "s3://bucket/$file"
            refuses 1 'RDMA is required' cp --rdma=require --dialect=$dialect $file s3://bucket/never
            refuses 1 'RDMA is required' cp --rdma=require --dialect=$dialect "s3://bucket/$file" -
            objrdma cp --rdma=off "s3://bucket/$file" - | cmp - old

            objrdma cp --json --dialect=$dialect $file "s3://bucket/$file" >>ways.json 2>put.log
            objrdma cp --json --dialect=$dialect "s3://bucket/$file" copy >>ways.json 2>get.log
            cmp $file copy
            expect_equal 2 "$(cat put.log get.log | grep -c 'falling back to HTTP')"
        done
    done
    objrdma cp --json small "s3://bucket/$key" >>ways.json 2>put.log
    expect_equal 'http 0' "$(client_ways ways.json) $(bytes_carried rdma)"

    client_aws s3 cp --quiet s3://bucket/large - | cmp - large
    expect_equal '[[1000,6],[70000,4],[11000000,3]]' \
        "$(client_aws s3api list-object-versions --bucket bucket |
            jq -c '[.Versions[].Size] | group_by(.) | map([.[0], length])')"
    expect_equal null "$(client_aws s3api list-multipart-uploads --bucket bucket --query Uploads)"
    expect_equal "$(printf '%s\n' large "$key" small)" "$(objrdma ls -r --json s3://bucket | jq -r .key)"
    objrdma rm -r s3://bucket/odd
    refuses 3 . cp "s3://bucket/$key" -
    AWS_SECRET_ACCESS_KEY=wrong refuses 4 SignatureDoesNotMatch cp s3://bucket/small -
}

client_outside_cases() {
    run_case client.without_rdma.minio client_without_rdma minio
    run_case client.without_rdma.seaweedfs client_without_rdma seaweedfs
}
