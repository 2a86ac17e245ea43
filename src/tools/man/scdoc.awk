# Writes scdoc(5) on standard output, for help.awk and markdown.awk.

# It leaves RSTART and RLENGTH alone, since its callers are in the middle of a match.
function escaped(text,    result, i, letter) {
    for (i = 1; i <= length(text); i++) {
        letter = substr(text, i, 1)
        result = result (index("\\*_", letter) ? "\\" : "") letter
    }
    return result
}

function bold(text) {
    return "*" escaped(text) "*"
}

# At the start of a line, these would make a heading, a list, a table or a comment.
function guarded(text) {
    return (index("#-[]|:;", substr(text, 1, 1)) ? "\\" : "") text
}

function heading(text) {
    print "\n# " toupper(text)
}

function paragraph(text) {
    print "\n" guarded(text)
}

function definition(term, meaning) {
    paragraph(term)
    if (meaning != "")
        print "\t" guarded(meaning)
}

function literal_line(text,    parts, count, i) {
    count = split(text, parts, /\\/)
    text = parts[1]
    for (i = 2; i <= count; i++)
        text = text "\\\\" parts[i]
    print text
}
