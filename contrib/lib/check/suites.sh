# shellcheck shell=bash disable=SC2154 # contrib/check sets work, device, ucx and s3_tools.
# The suites that test/matrix names. A suite_ function sees run_step's variables.

# on_fabric FORMAT SECONDS COMMAND...: an emulated guest gets three times as long.
on_fabric() {
    local format=$1 limit=$2 guest=()
    shift 2
    if [[ $fabric == rxe || $fabric == siw ]]; then
        limit=$((3 * limit))
        guest=(contrib/vm/run --fabric "$fabric" --timeout 0 --cpus "${guest_cpus:-2}" --memory 4096 --)
    fi
    tally "$name" "$format" "$limit" "${guest[@]}" env "${settings[@]}" "$@"
}

run_gtest_binary() {
    local fabric_dir
    fabric_dir=$(mktemp -d --tmpdir objrdma-fabric.XXXXXX)
    on_fabric gtest "$1" "SOFTNIC_FABRIC=$fabric_dir" ${runtime:+"LD_PRELOAD=$runtime"} \
        "$prefix/bin/objrdma-run" ${profile:+"--soft=$profile"} -- "$2" --gtest_color=no
    rm -rf "$fabric_dir"
}

# run_objrdma_gtest CASES LEFT_OUT: a GTEST_FILTER of the stage or the caller replaces CASES.
run_objrdma_gtest() {
    local filter=${GTEST_FILTER:-$1} setting
    for setting in "${settings[@]}"; do
        [[ $setting != GTEST_FILTER=* ]] || filter=${setting#*=}
    done
    if [[ $filter == *-* ]]; then filter+=":$2"; else filter+="-$2"; fi
    settings+=("GTEST_FILTER=$filter")
    [[ $fabric != device ]] || settings+=("OBJRDMA_TEST_DEVICE=$device")
    run_gtest_binary 400 "$work/$build/test/gtest/objrdma_gtest"
}

suite_gtest() { run_objrdma_gtest '*' 'net_*'; }

# An emulated guest takes too long to start a crowd.
suite_network() {
    local left_out=''
    [[ $fabric != rxe && $fabric != siw ]] || left_out='net_crowd.*'
    run_objrdma_gtest 'net_*' "$left_out"
}

suite_resources() {
    [[ $fabric != device ]] || settings+=("OBJRDMA_TEST_DEVICE=$device")
    run_gtest_binary 900 "$work/$build/test/gtest/objrdma_resources"
}

suite_conformance() { run_gtest_binary 120 "$work/$build/test/softnic/softnic_conformance"; }

# It chooses its own profiles and modes.
suite_programs() { tally "$name" lines 300 test/softnic/programs.sh "$prefix"; }

suite_apps() {
    local options=("--ucx=$(ucx_of "$build")" "--mpi=$work/$build/mpi_answers")
    [[ $fabric != device ]] || options+=("--device=$device")
    # Outside programs leak; the gtest suite looks for our leaks.
    on_fabric lines 300 ASAN_OPTIONS=detect_leaks=0 \
        test/apps/run "${options[@]}" "--soft=$profile" "--preload=$runtime" "$prefix"
}

suite_outside() {
    if [[ -z ${outside_is_built:-} ]]; then
        tally build/outside status 120 test/apps/outside/build "$work/$build" || return
        outside_is_built=y
    fi
    on_fabric lines 300 ${ucx:+"LD_LIBRARY_PATH=$ucx/lib"} \
        test/apps/outside/run "--soft=$profile" "$work/$build"
}

suite_bystanders() {
    tally "$name" lines 180 test/apps/bystanders.sh "$prefix" "$(ucx_of "$build")"
}

suite_command() {
    local options=("--rogue=$work/$build/test/command/rogue_server")
    [[ $fabric != device ]] || options+=("--device=$device")
    on_fabric lines 300 test/command/run "${options[@]}" "--soft=$profile" "--preload=$runtime" "$prefix"
}

suite_s3-gtest() { run_gtest_binary 200 "$work/$build/test/s3/s3_gtest"; }

suite_s3() {
    local options=("$@")
    [[ $fabric != device ]] || options+=("--device=$device")
    on_fabric lines 400 test/s3/run "${options[@]}" "--soft=$profile" "--preload=$runtime" "$work/$build"
}

suite_s3-outside() { suite_s3 "--outside=$s3_tools"; }

suite_soak() { tally "$name" lines 900 test/apps/soak.sh "$work/$build" "$ucx"; }

suite_examples() { tally "$name" lines 120 test/apps/examples.sh "$prefix"; }

suite_manual() {
    tally "$name" lines 300 env "${settings[@]}" python3 -B test/manual/run.py "$prefix" \
        "--mpi=$work/$build/mpi_answers" "--ucx=$(ucx_of "$build")" "$@"
}

suite_manual-outside() {
    settings+=(APPS_FILTER=commands.s3-gateway)
    suite_manual "--tools=$s3_tools"
}

suite_fuzz() { tally "$name" lines 300 test/fuzz/run "$work/$build"; }

suite_launcher() { tally "$name" lines 60 test/apps/launcher.sh "$prefix"; }

suite_headers() { tally "$name" lines 60 test/apps/headers.sh "$prefix" "$(ucx_of "$build")"; }

suite_harness() { tally "$name" lines 60 test/apps/harness.sh; }

suite_guest() { tally "$name" lines 600 test/apps/guest.sh; }

suite_no-device() { tally "$name" lines 120 test/apps/no-device.sh "$prefix" "$(ucx_of "$build")"; }

suite_releases() {
    tally "$name" lines 180 env -u LD_LIBRARY_PATH test/apps/releases.sh "$work/system/prefix" \
        "$ucx" "$prefix" "$(ucx_of "$build")"
}

# It pairs this release with each one that has been built so far.
suite_layouts() {
    local other others=()
    for other in system "${!release_ucx[@]}"; do
        [[ ${build_status[$other]:-} != 0 ]] || others+=("$work/$other/prefix" "$(ucx_of "$other")")
    done
    tally "$name" lines 300 test/apps/layouts.sh "$prefix" "$(ucx_of "$build")" "${others[@]}"
}

suite_builds() {
    tally "$name" lines 900 test/apps/builds.sh "$work/$build-whole" "$(ucx_of "$build")" \
        "$work/system/prefix" "$ucx"
}

suite_from-sources() { tally "$name" lines 1200 test/install/from-sources "$work/from-sources" "$ucx"; }

suite_installed() {
    tally "$name" lines 300 test/install/run "--ucx=$(ucx_of "$build")" \
        "--archive=$work/$build/src/ucp_ext/.libs/libinternal.a" "$prefix"
}

# On one CPU, because systemd's device filter patches the kernel's code; see contrib/vm/guest/cpus.
suite_service() { guest_cpus=1 on_fabric lines 120 test/install/service "$prefix"; }

suite_format() { tally "$name" status 120 contrib/lib/check/lint clang-format; }

suite_shellcheck() { tally "$name" status 120 contrib/lib/check/lint shellcheck; }

suite_mypy() { tally "$name" status 120 contrib/lib/check/lint mypy; }

suite_layers() { tally "$name" lines 120 test/apps/layers.sh; }

suite_clang-tidy() {
    tally "$name" status 900 contrib/lib/check/lint clang-tidy "$work/system" \
        ${release_ucx[$build]:+"${release_ucx[$build]}"}
}

# run_step STAGE SUITE BUILD FABRIC [VARIABLE=VALUE...]
run_step() {
    local name=$1/$2 suite=$2 build=$3 fabric=$4 settings=("${@:5}")
    local prefix=$work/$build/prefix profile='' runtime=''
    case $fabric in
    connectx | roce | iwarp) profile=$fabric ;;
    rxe | siw | device | -) ;;
    *) die "test/matrix: $name has the unknown fabric '$fabric'" ;;
    esac
    [[ $build =~ ^(system|asan|ucx[0-9]{3}|-)$ ]] || die "test/matrix: unknown build '$build'"
    declare -F "suite_$suite" >/dev/null || die "test/matrix: unknown suite '$suite'"
    # The runtime must come before the preloaded libraries that need it.
    [[ $build != asan ]] || runtime=$(cc -print-file-name=libasan.so)

    if need_build "$build"; then
        if is_release_build "$build"; then
            local -x LD_LIBRARY_PATH=$prefix/lib:${release_ucx[$build]}/lib
        fi
        "suite_$suite"
    else
        tally_blocked "$name" "the $build build failed"
    fi
}
