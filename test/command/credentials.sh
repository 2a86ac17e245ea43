# shellcheck shell=bash disable=SC2154,SC2317 # programs.sh sets variables; run_case calls these.
# Where credentials come from, and who gets in.

forget_credentials() { unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY; }

only_the_secret_gets_in() {
    make_file data/b/k 1
    serve
    AWS_SECRET_ACCESS_KEY=wrong refuses 4 . rm "$url/b/k"
    AWS_ACCESS_KEY_ID=other refuses 4 . ls "$url"
    AWS_SECRET_ACCESS_KEY='' refuses 1 'AWS_SECRET_ACCESS_KEY is not set' ls "$url"
    AWS_SECRET_ACCESS_KEY+=$'\r'
    objrdma ls "$url"
    forget_credentials
    refuses 4 . cp "$url/b/k" -
    expect_equal b/k "$(files_in data)$(<refused.out)"
}

anonymous_must_be_asked_for() {
    forget_credentials
    refuses 2 'no credentials.*--anonymous' serve --listen 127.0.0.1:0 data
    serve --anonymous
    objrdma cp - "$url/b/k"
}

files_as_people_save_them() {
    local secret=$AWS_SECRET_ACCESS_KEY
    serve
    forget_credentials
    mkdir .aws
    printf '\xef\xbb\xbf# ours\r\n[other]\r\naws_access_key_id=no\r\n\r\n [ default ] ; main\r\n%s\r\n%s' \
        $'\tAWS_ACCESS_KEY_ID\t=  tester # me' "aws_secret_access_key = \"$secret\"" >.aws/credentials
    HOME=$PWD objrdma ls "$url"
    printf '[profile work]\naws_access_key_id: tester\naws_secret_access_key=%s\n' "$secret" |
        iconv -t UTF-16 >wide
    AWS_SHARED_CREDENTIALS_FILE=wide AWS_PROFILE=work objrdma ls "$url"
}

broken_files_are_named() {
    serve
    forget_credentials
    export AWS_SHARED_CREDENTIALS_FILE=keys
    refuses 1 'keys: No such file' ls "$url"
    printf '[default]\naws_access_key_id = a\n' >keys
    refuses 1 "'default' lacks AWS_SECRET_ACCESS_KEY" ls "$url"
    AWS_PROFILE=absent refuses 1 "has no profile 'absent'" ls "$url"
    printf '[default]\naws_access_key_id = a\naws_access_key_id = b\n' >keys
    refuses 1 'keys:3: .*second, different' ls "$url"
    printf '[default]\r\nhunter2\r\n' >keys
    refuses 1 'keys:2: cannot read this line' ls "$url"
    if grep hunter2 refused.log; then fail "the message quotes the line"; fi
}

credential_cases() {
    local name
    for name in only_the_secret_gets_in anonymous_must_be_asked_for files_as_people_save_them \
        broken_files_are_named; do
        run_case "credentials.$name" "$name"
    done
}
