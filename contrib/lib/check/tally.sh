# shellcheck shell=bash
# Runs bounded steps, keeps their logs, and counts their cases.

tally_start() {
    logs=$1 passed=0 failed=0 skipped=0 failures=()
    declare -gA started_ahead=()
    rm -rf "$logs"
    mkdir -p "$logs"
}

# Reads a log, and prints a line "PASS", "SKIP" or "FAIL name" for each case that it reports.
# gtest's closing summary repeats the names, but without a time.
cases_in() {
    case $1 in
    gtest)
        sed -nE 's/.*\[       OK \] .* \([0-9]+ ms\)$/PASS/p
            s/.*\[  SKIPPED \] .* \([0-9]+ ms\)$/SKIP/p
            s/.*\[  FAILED  \] ([^ ,]+).* \([0-9]+ ms\)$/FAIL \1/p'
        ;;
    lines) sed -nE 's/^(PASS|SKIP) .*/\1/p; s/^(FAIL [^ ]+).*/\1/p' ;;
    esac
}

# Prints what went wrong that no case of the step owns up to.
# unreported_fault FORMAT LOG STATUS LIMIT CASES_PASSED CASES_FAILED
unreported_fault() {
    if (($3 == 124)); then
        echo "timed out after $4 s"
    elif (($3 != 0 && ($6 == 0 || $3 != 1))); then
        echo "ended with status $3"
    elif [[ $1 == gtest ]] && ! grep -aq '^\[==========\] .* ran\.' "$2"; then
        echo "ended before its last test"
    elif (($5 + $6 == 0)); then
        echo "ran no test"
    fi
}

# Shows the output that led to the first failed cases, and the end of a step that broke.
show_failure() {
    {
        grep -a -m 3 -B 30 -E '^FAIL |\[  FAILED  \] .* ms\)$' "$1" | grep -av '^PASS '
        [[ -z $2 ]] || tail -n 40 "$1"
    } | cut -c 1-300 | sed 's/^/    | /'
    echo "    The whole log: $1"
}

# tally NAME FORMAT SECONDS COMMAND... FORMAT is gtest, lines, or status for a step that is one case.
# With ahead=y it only starts the step, on processor time that is left over. The next call collects it.
tally() {
    local name=$1 format=$2 limit=$3 log=$logs/${1//\//.}.log start=$SECONDS
    local status=0 fault verdict case_name good=0 bad=0 left_out=0
    shift 3
    if [[ ${ahead:-} == y ]]; then
        timeout --kill-after 10 $((4 * limit)) chrt --idle 0 "$@" >"$log" 2>&1 </dev/null 8>&- &
        started_ahead[$name]=$!
        return
    fi

    printf '%-28s' "$name"
    # In the background, so that an interrupt reaches this shell, whose trap then ends the step.
    if [[ -z ${started_ahead[$name]:-} ]]; then
        timeout --kill-after 10 "$limit" "$@" >"$log" 2>&1 </dev/null 8>&- &
    else
        limit=$((4 * limit))
    fi
    wait "${started_ahead[$name]:-$!}" 2>>"$log" || status=$?

    [[ $format != status ]] || good=$((status == 0))
    while read -r verdict case_name; do
        case $verdict in
        PASS) good=$((good + 1)) ;;
        SKIP) left_out=$((left_out + 1)) ;;
        FAIL) bad=$((bad + 1)) failures+=("$name: $case_name") ;;
        esac
    done < <(LC_ALL=C cases_in "$format" <"$log")
    fault=$(unreported_fault "$format" "$log" "$status" "$limit" "$good" "$bad")
    [[ -z $fault ]] || bad=$((bad + 1)) failures+=("$name: $fault")

    printf '%4d ok %4d bad %4d skipped %5d s%s\n' "$good" "$bad" "$left_out" \
        $((SECONDS - start)) "${fault:+  $fault}"
    passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + left_out))
    ((bad == 0)) || show_failure "$log" "$fault"
    ((bad == 0))
}

# A step that cannot run has not passed.
tally_blocked() {
    printf '%-28snot run: %s\n' "$1" "$2"
    failed=$((failed + 1)) failures+=("$1: $2")
}

tally_finish() {
    echo
    ((failed == 0)) || printf 'Failed: %s\n' "${failures[@]}"
    echo "Took $((SECONDS / 60)) min $((SECONDS % 60)) s. Cases that do not apply to their fabric: $skipped."
    echo "$passed passed, $failed failed"
    exit $((failed > 0 || passed == 0))
}
