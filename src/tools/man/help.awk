# Makes a manual page's first sections from argp's --help, which must not be wrapped.

function enter(name) {
    if (in_example)
        print "```"
    in_example = 0
    if (section != name)
        heading(name)
    section = name
}

# "  TERM    MEANING"
function row(text) {
    sub(/^ +/, "", text)
    match(text, /  +/)
    definition(bold(substr(text, 1, RSTART - 1)), escaped(substr(text, RSTART + RLENGTH)))
}

/^$/ || /^Mandatory or optional arguments/ { next }

sub(/^(Usage:|  or:) +/, "") {
    enter("synopsis")
    match($0, /^[a-z -]*[a-z]/)
    paragraph(bold(substr($0, 1, RLENGTH)) escaped(substr($0, RLENGTH + 1)))
    next
}

/^Examples?:$/ {
    enter("examples")
    print "\n```"
    in_example = 1
    next
}

in_example { literal_line(substr($0, 3)); next }

/^ +-/ { enter("options"); row($0); next }

/^  [a-z]/ { enter("commands"); row($0); next }

/^ / { enter("options"); sub(/:$/, ""); print "\n##" escaped($0); next }

sub(/^Exit status: /, "") {
    enter("exit status")
    paragraph(escaped(toupper(substr($0, 1, 1)) substr($0, 2)))
    next
}

{
    enter(section == "synopsis" || section == "description" ? "description" : "notes")
    paragraph(escaped($0))
}

END { enter(section) }
