# shellcheck shell=bash disable=SC2154 # contrib/check sets work, level and the UCX prefixes.
# The builds that test/matrix names. Each is made when a step first needs it.

declare -A build_status=()

# Prints the prefix of a build's UCX; nothing for the system's.
ucx_of() { if [[ $1 == ucx122 ]]; then echo "$conda_ucx"; else echo "$ucx"; fi; }

make_build() {
    local sanitizers='-fsanitize=address,undefined -fno-sanitize-recover=all'
    local prefix database=y arguments=(--enable-werror)
    prefix=$(ucx_of "$1")
    [[ -z $prefix ]] || arguments+=("--with-ucx=$prefix")
    [[ $level != device ]] || database=n
    # S3 uses nothing that differs between releases, so this build tries leaving it out.
    [[ $1 != ucx122 ]] || arguments+=(--disable-s3)
    # The tests' C++ takes most of the time to compile, and gains nothing from the optimizer.
    if [[ $1 == asan ]]; then
        database=n
        arguments+=("CFLAGS=-O1 -g -fno-omit-frame-pointer $sanitizers"
            "CXXFLAGS=-O0 -g1 $sanitizers" "LDFLAGS=$sanitizers")
    else
        arguments+=("CXXFLAGS=-O0 -g1")
    fi
    tally "build/$1" status 900 env BUILD_DATABASE=$database BUILD_TARGETS=mpi_answers \
        contrib/lib/build "$work/$1" "${arguments[@]}"
}

need_build() {
    [[ $1 != - ]] || return 0
    if [[ -z ${build_status[$1]:-} ]]; then
        make_build "$1"
        build_status[$1]=$?
    fi
    return "${build_status[$1]}"
}
