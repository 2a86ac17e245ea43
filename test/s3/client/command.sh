# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# cp, ls and rm with s3://, against our gateway.

# client_serve [OPTION...]: a gateway with the bucket b, as the endpoint of all that follows.
client_serve() {
    mkdir -p data/b
    serve_s3 "$@"
    export AWS_ENDPOINT_URL=$endpoint
}

# client_ways FILE...: the distinct ways in which the bytes went.
client_ways() { jq -r 'select(.bytes > 0) | .via' "$@" | sort -u | xargs; }

client_count() { jq -s "map(.$1) | add" stats.log; }

client_sends_and_fetches() {
    objrdma cp -r --json "$@" sent s3://b/folder >put.json
    diff -r sent data/b/folder
    objrdma cp -r --json "$@" s3://b/folder received >get.json
    diff -r sent received
    stop_server
}

# client_round_trip DIALECT
client_round_trip() {
    local total=$((1 + 70000 + 1000001))
    make_file sent/empty 0
    make_file 'sent/<a> & 100%+' 1
    make_file $'sent/Grüße/two\r\nlines..' 70000
    make_file sent/parts 1000001
    client_serve
    expect_carried rdma $((2 * total)) \
        client_sends_and_fetches --rdma=require --dialect="$1" --part-size=400K
    expect_equal rdma "$(client_ways put.json get.json)"
    expect_equal $((2 * total)) "$(jq -s "map(select(.dialect == \"$1\").rdma_bytes) | add" put.json get.json)"
    expect_equal "$(jq -c '[.bytes, .crc32c, .etag]' put.json | sort)" \
        "$(jq -c '[.bytes, .crc32c, .etag]' get.json | sort)"
    [[ -n $soft_profile ]] || return 0
    # Only hipObject's puts are writes. A put may first read one byte, to prove the server.
    local written=$total extra
    [[ $1 != hipobject-v2 ]] || written=$((2 * total))
    extra=$(($(client_count rdma_write_bytes) - written))
    ((extra >= 0 && extra <= 3)) || fail "$extra more bytes were written"
    [[ $1 == objrdma ]] || expect_equal 0 "$(client_count cm_connects)"
    [[ $1 != cuobject ]] || expect_equal 'via dc' "$(grep -o 'via [rd]c' server.log | sort -u)"
}

# client_falls_back DIALECT PATTERN: for a dialect that this fabric cannot carry.
client_falls_back() {
    make_file sent 300000
    client_serve
    refuses 1 "RDMA is required, but .*$2" cp --rdma=require --dialect="$1" sent s3://b/k
    expect_equal '' "$(files_in data)"
    objrdma cp --json --dialect="$1" --part-size=100K sent s3://b/k >put.json 2>put.log
    cmp sent data/b/k
    expect_equal 'http 1' "$(client_ways put.json) $(grep -c . put.log)"
    expect_match "falling back to HTTP: .*$2" "$(<put.log)"
}

client_by_http_alone() {
    make_file sent/parts 1000001
    client_serve
    client_sends_and_fetches --rdma=off --part-size=400K
    expect_equal 'http 0' "$(client_ways put.json get.json) $(bytes_carried rdma)"
}

client_is_declined() {
    make_file data/b/k 300000
    client_serve --allow-dial 198.51.100.0/24
    refuses 1 'RDMA is required, but .*declined' cp --rdma=require s3://b/k copy
    objrdma cp --json --part-size=100K s3://b/k s3://b/copy >copy.json 2>copy.log
    cmp data/b/k data/b/copy
    expect_equal 'http 1' "$(client_ways copy.json) $(grep -c 'falling back' copy.log)"
}

client_pipes_and_relays() {
    make_file sent 1000001
    client_serve --listen 127.0.0.1:0
    objrdma cp --part-size=300K - s3://b/k < <(cat sent)
    objrdma cp --json --rdma=off s3://b/k "$url/b/relayed" >relay.json
    expect_equal mixed "$(client_ways relay.json)"
    objrdma cp --json s3://b/k "$url/b/relayed" >relay.json
    objrdma cp --json "$url/b/relayed" s3://b/back >>relay.json
    expect_equal rdma "$(client_ways relay.json)"
    objrdma cp --part-size=300K s3://b/back - | cmp - sent
}

client_lists_and_removes() {
    mkdir -p data/b/many
    (cd data/b/many && touch {1000..2100})
    make_file data/b/many.txt 5
    client_serve
    expect_equal b "$(objrdma ls s3://)"
    expect_equal b "$(objrdma ls --endpoint-url " $endpoint"$'\r' s3://)"
    expect_equal 'many.txt many/' "$(objrdma ls --json s3://b | jq -r '.key // .prefix' | xargs)"
    expect_equal "$(seq -f many/%g 1000 2100)" "$(objrdma ls --json s3://b/many/ | jq -r .key)"
    rm data/b/many/1*
    objrdma rm -r s3://b/many
    expect_equal b/many.txt "$(files_in data)"
    refuses 3 'no such object' cp s3://b/absent -
    refuses 3 NoSuchBucket ls s3://absent
    AWS_SECRET_ACCESS_KEY=wrong refuses 4 SignatureDoesNotMatch cp s3://b/many.txt -
    refuses 2 '--rdma takes auto, require or off' ls --rdma=yes s3://b
    refuses 1 'write http://HOST' ls --endpoint-url "${endpoint#http://}" s3://b
}

client_has_part() { [[ -n $(find data/.objrdma/multipart -type f -size +100k 2>/dev/null) ]]; }

client_interrupted_leaves_nothing() {
    client_serve
    mkfifo input
    exec 3<>input
    start client "$binary" cp --part-size=200K - s3://b/k
    head -c 500000 /dev/zero >&3
    wait_until client_has_part
    kill -TERM "$client"
    expect_end client 143
    stop_server
    expect_equal '' "$(files_in data)"
}

client_speaks_https() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
        -out cert.pem -subj /CN=gateway -addext subjectAltName=IP:127.0.0.1 2>openssl.log
    make_file sent 300000
    client_serve --tls-cert cert.pem --tls-key key.pem
    refuses 4 'cannot trust' cp sent s3://b/k
    AWS_SESSION_TOKEN=$(head -c 3000 /dev/urandom | base64 -w 0) AWS_CA_BUNDLE=cert.pem \
        objrdma cp --rdma=require sent s3://b/k
    objrdma cp --rdma=off --ca-bundle cert.pem s3://b/k - | cmp - sent
}

client_reads_profiles() {
    local secret=$AWS_SECRET_ACCESS_KEY
    client_serve
    # Should an endpoint be missed, the request for AWS would end at our own gateway.
    unset "${!AWS_@}" no_proxy NO_PROXY
    export HOME=$PWD https_proxy=$endpoint
    mkdir .aws
    printf '[work]\naws_access_key_id=tester\naws_secret_access_key=%s\n' "$secret" >.aws/credentials
    {
        printf '\xef\xbb\xbf'
        sed 's/$/\r/' <<END
[profile work] # mine
services = own
[services own]
dynamodb =
  endpoint_url = $endpoint/wrong
s3 =
	endpoint_url = $endpoint/ ; the gateway
[default]
  ENDPOINT_URL = "$endpoint"
  aws_access_key_id = tester
  aws_secret_access_key = $secret
[profile role]
endpoint_url = $endpoint
role_arn = arn:aws:iam::1:role/r
END
    } >.aws/config
    expect_equal b "$(objrdma ls s3://)"
    expect_equal b "$(AWS_ACCESS_KEY_ID=x AWS_SECRET_ACCESS_KEY=x objrdma ls --profile work s3://)"
    refuses 4 . ls --no-sign-request s3://
    refuses 1 'has role_arn' ls --profile role s3://
    AWS_PROFILE=wrok refuses 1 "has the profile 'wrok'" ls --endpoint-url "$endpoint" s3://
}

client_s3_cases() {
    local name fabric=${profile:-$(guest_driver)}
    run_case client.round_trip.objrdma client_round_trip objrdma
    case $fabric in
    connectx) run_case client.round_trip.cuobject client_round_trip cuobject ;;
    roce | iwarp) run_case client.falls_back.cuobject client_falls_back cuobject 'need DC' ;;
    esac
    case $fabric in
    iwarp) run_case client.falls_back.hipobject-v2 client_falls_back hipobject-v2 iWARP ;;
    siw) ;;
    *) run_case client.round_trip.hipobject-v2 client_round_trip hipobject-v2 ;;
    esac
    [[ $fabric == connectx ]] || return 0
    for name in by_http_alone is_declined pipes_and_relays lists_and_removes \
        interrupted_leaves_nothing speaks_https reads_profiles; do
        run_case "client.$name" "client_$name"
    done
}
