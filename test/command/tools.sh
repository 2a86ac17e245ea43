# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# Help, token, doctor and bench.

help_and_usage() {
    local name
    expect_match '^objrdma [0-9]+\.' "$(objrdma --version)"
    for name in serve cp ls rm token doctor bench rdmo; do
        expect_match "Usage: objrdma $name .*Example.*objrdma $name " "$(objrdma "$name" --help)"
    done
    refuses 2 "no command 'copy'" copy
    refuses 2 'unrecognized option' ls --all
    refuses 2 'must be ucx://' cp a b
    refuses 2 'not of the form ucx://' ls http://127.0.0.1/b
    refuses 2 'port.*65535' ls ucx://127.0.0.1:65536
    refuses 2 'brackets' ls ucx://::1:5
    refuses 2 "'4X' is not a size" bench --sizes 4K,4X
}

token_decodes() {
    local token=00007F3A5C200000:00100000:0018A2D4:0000:0012B7:1:00000000000000000000FFFFC000020A
    expect_equal '["cuobject","0x7f3a5c200000",1048576,"0x18a2d4","0x12b7","192.0.2.10"]' \
        "$(objrdma token --json " X-Amz-Rdma-Token: $token"$'\r' |
            jq -c '[.dialect, .address, .length, .rkey, .dc_target, .gid]')"
    objrdma token - <<<"$token" | grep -x 'length  *1048576'
    refuses 1 "its rkey has 'G'" token "${token/18A2/18G2}"
}

cp_shows_its_token() {
    serve
    make_file sent 12345
    objrdma cp --verbose sent "$url/b/k" 2>cp.log
    sed -n 's/^objrdma: token //p' cp.log | objrdma token --json - >token.json
    expect_equal 'objrdma 12345 read' "$(jq -r '"\(.dialect) \(.length) \(.access)"' token.json)"
}

absent_server() {
    serve
    stop_server
    refuses 5 "${url#ucx://}" ls "$url"
    doctor_fails server 'objrdma serve' "$url"
}

# doctor_fails CHECK MEND [ARGUMENT...]
doctor_fails() {
    refuses 1 '.*' doctor --json "${@:3}"
    expect_match "$2" "$(jq -r --arg check "$1" \
        '.checks[] | select(.check == $check and .status == "failed") | .mend' refused.out)"
}

doctor_alone() {
    mkdir tmp
    export TMPDIR=$PWD/tmp
    objrdma doctor --json >doctor.log
    expect_equal 'address dc device locked-memory reserved-qpns server transfer ucx' \
        "$(jq -r '[.checks[] | select(.status == "ok") | .check] | unique | join(" ")' doctor.log)"
    expect_equal '' "$(ls -A tmp)"
    SOFTNIC_DC=n objrdma doctor | grep '^note  *dc '
}

doctor_says_how_to_mend() {
    SOFTNIC_FAULTS='ibv_get_device_list errno=ENOSYS count=all' doctor_fails device driver
    SOFTNIC_ADDRESSES0=none SOFTNIC_ADDRESSES1=none doctor_fails address 'ports above'
    grep -q 'ip address add' refused.out
    SOFTNIC_MEMLOCK=1M doctor_fails locked-memory 'ulimit -l'
    serve
    AWS_SECRET_ACCESS_KEY=wrong doctor_fails server AWS_SECRET_ACCESS_KEY "$url"
}

bench_reports_and_tidies() {
    serve
    objrdma bench --json --count 5 --jobs 2 --sizes 0,64K "$url/b" >bench.log
    expect_equal 'put 0 5 get 0 5 put 65536 5 get 65536 5' \
        "$(jq -r '.operation, .size, .objects' bench.log | xargs)"
    jq -se 'all(.objects_per_second > 0 and (.latency_us | .p50 <= .p99 and .p99 <= .max))' bench.log
    expect_equal '' "$(files_in data)"
    objrdma bench --count 1 --sizes 1K | grep -E '^get +1 KiB +1 '
}

tool_cases() {
    local name
    for name in help_and_usage token_decodes cp_shows_its_token absent_server doctor_alone \
        doctor_says_how_to_mend bench_reports_and_tidies; do
        run_case "tools.$name" "$name"
    done
}
