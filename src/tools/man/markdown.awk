# Makes sections of a manual page from a page of docs/: from all of it, or from the part below the
# heading `part`, under the heading `title`.

function unlinked(text,    link, target) {
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        target = link = substr(text, RSTART + 1, RLENGTH - 2)
        sub(/\]\(.*/, "", link)
        sub(/.*\]\(/, "", target)
        sub(/#.*/, "", target)
        if (target != "" && index(link, target) == 0)
            link = link " (" target ")"
        text = substr(text, 1, RSTART - 1) link substr(text, RSTART + RLENGTH)
    }
    return text
}

# Code and strong text become bold. Emphasis is dropped, since scdoc cannot nest it.
function inline(text,    result, span) {
    text = unlinked(text)
    result = ""
    while (match(text, /`[^`]+`|\*\*[^*]+\*\*|\*[a-z][^*`]*\*/)) {
        span = substr(text, RSTART, RLENGTH)
        result = result escaped(substr(text, 1, RSTART - 1))
        text = substr(text, RSTART + RLENGTH)
        if (span ~ /^\*[a-z]/) {
            result = result escaped(substr(span, 2, length(span) - 2))
        } else {
            gsub(/^\*\*|\*\*$|`/, "", span)
            result = result bold(span)
        }
    }
    return result escaped(text)
}

function end_block() {
    if (is_item)
        print "\n- " inline(block)
    else if (block != "")
        paragraph(inline(block))
    block = ""
    is_item = 0
}

# A terminal is too narrow for tables, so a row becomes a definition.
function table_row(    cells, count, i, meaning) {
    gsub(/\\\|/, "\001")
    count = split($0, cells, / *\| */) - 1
    for (i = 2; i <= count; i++) {
        gsub(/\001/, "|", cells[i])
        if (!in_table)
            header[i] = cells[i]
        else if (i > 2 && cells[i] != "")
            meaning = meaning (meaning == "" ? "" : ". ") \
                inline((i < count ? header[i] ": " : "") cells[i])
    }
    if (in_table)
        definition(inline(cells[2]), meaning)
    else if (header[2] !~ /^(Command|Option|Setting|Variable)?$/)
        paragraph(inline(header[2]) ":")
    in_table = 1
}

/^```/ { in_code = !in_code }

!in_code && /^##? / {
    end_block()
    is_top = /^# /
    sub(/^#+ /, "")
    is_wanted = part == "" || part == $0
    if (is_wanted)
        heading(escaped(part != "" || is_top ? title : $0))
    found += is_wanted
    next
}

!is_wanted || /^<!--.*-->$/ || /^\|[-:|]+$/ { next }

/^```/ { end_block(); print (in_code ? "\n```" : "```"); next }

in_code { literal_line($0); next }

/^\|/ { table_row(); next }

/^$/ { end_block(); in_table = 0; next }

sub(/^#+ /, "") { print "\n## " escaped($0); next }

sub(/^(-|[0-9]+\.) /, "") { end_block(); is_item = 1 }

{
    sub(/^ +/, "")
    block = block (block == "" ? "" : " ") $0
}

END {
    end_block()
    if (!found) {
        print FILENAME " has no heading '" part "'" | "cat >&2"
        exit 1
    }
}
