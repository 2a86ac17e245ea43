# shellcheck shell=bash disable=SC2034,SC2154 # The cases use endpoint; binary is the runner's.
# Starts gateways.

has_endpoint_or_is_gone() { grep -q 'on http' "$1.out.log" || ! kill -0 "${!1}" 2>/dev/null; }

# serve_s3_as NAME [OPTION...]: serves the directory 'data'. Sets endpoint, and url with --listen.
serve_s3_as() {
    start "$1" "$binary" serve --s3 127.0.0.1:0 "${@:2}" data
    wait_until has_endpoint_or_is_gone "$1"
    endpoint=$(grep -o 'https\?://.*' "$1.out.log") || fail "the gateway did not start"
    url=$(grep -o 'ucx://.*' "$1.out.log") || url=''
}

serve_s3() { serve_s3_as server "$@"; }

# make_gateway_certificate NAME: writes NAME.crt and NAME.key.
make_gateway_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=gateway \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$1.key" -out "$1.crt" 2>/dev/null
}
