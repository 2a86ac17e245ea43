#include "aws/profile_file.h"

#include "base/report.h"
#include "base/text.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FILE_MAX ((size_t)1 << 20)

/* With the no-break space, and a byte-order mark, which joined files have in the middle too. */
static const char *const blanks[] = {" ",    "\t",       "\r",           "\n", "\f",
                                     "\x1a", "\xc2\xa0", "\xef\xbb\xbf", NULL};

char *profile_file_trim(char *text)
{
    size_t length = strlen(text);

    for (const char *const *blank = blanks; *blank != NULL;) {
        const size_t size = strlen(*blank);

        if ((length < size) || ((memcmp(text, *blank, size) != 0) &&
                                (memcmp(text + length - size, *blank, size) != 0))) {
            ++blank;
            continue;
        }
        if (memcmp(text, *blank, size) == 0) {
            text += size;
        }
        length -= size;
        blank = blanks;
    }
    text[length] = '\0';
    return text;
}

/* PowerShell writes UTF-16. Returns the new length, or SIZE_MAX. */
static size_t convert_utf16(char **text_p, size_t length)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if (converter == (iconv_t)-1) {
        return SIZE_MAX;
    }

    size_t room = 2 * length;
    char *converted = allocated(calloc(room + 1, 1)), *from = *text_p, *to = converted;
    const size_t result = iconv(converter, &from, &length, &to, &room);

    iconv_close(converter);
    free(*text_p);
    *text_p = converted;
    return (result == SIZE_MAX) ? SIZE_MAX : (size_t)(to - converted);
}

/* Stops at FILE_MAX. A file that could not be opened gives "". */
static char *read_bytes(FILE *file, size_t *length_p)
{
    char *text = NULL;
    size_t length = 0;

    for (size_t room = 4096; room <= FILE_MAX; room *= 2) {
        text = allocated(realloc(text, room + 1));
        length += (file != NULL) ? fread(text + length, 1, room - length, file) : 0;
        text[length] = '\0';
        if (length < room) {
            break;
        }
    }
    *length_p = length;
    return text;
}

static char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    size_t length;
    char *text = read_bytes(file, &length);
    bool is_read = (file != NULL) && !ferror(file);

    if (!is_read) {
        report("cannot read %s: %m", path);
    }
    if (file != NULL) {
        fclose(file);
    }
    if (text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff")) {
        length = convert_utf16(&text, length);
    }
    if (is_read && ((length >= FILE_MAX) || (strlen(text) != length))) {
        report("%s is not a text file of under 1 MiB; save it as UTF-8", path);
        is_read = false;
    }
    if (!is_read) {
        free(text);
        return NULL;
    }
    return text;
}

/* A quoted value is taken whole. Else a comment may follow it, after white space. */
static char *bare_value(char *text)
{
    char *value = profile_file_trim(text);
    char *quote = ((value[0] == '"') || (value[0] == '\'')) ? strchr(value + 1, value[0]) : NULL;

    if (quote != NULL) {
        const char next = quote[1 + strspn(quote + 1, " \t")];

        if ((next == '\0') || (next == '#') || (next == ';')) {
            *quote = '\0';
            return value + 1;
        }
    }
    for (char *letter = value; *letter != '\0'; ++letter) {
        if ((strchr(" \t", letter[0]) != NULL) && ((letter[1] == '#') || (letter[1] == ';'))) {
            *letter = '\0';
            break;
        }
    }
    return profile_file_trim(value);
}

/* Returns what is wrong with the line, or NULL. A line with no setting leaves the name NULL. */
static const char *parse_line(char *line, profile_setting_t *setting)
{
    setting->name = NULL;
    if ((line[0] == '\0') || (line[0] == '#') || (line[0] == ';')) {
        return NULL;
    }

    char *mark = strpbrk(line, (line[0] == '[') ? "]" : "=:");
    if (mark == NULL) {
        return "it is none of '[profile]', 'name = value' and '# comment'";
    }
    *mark = '\0';
    if (line[0] == '[') {
        char *name = profile_file_trim(line + 1);

        setting->profile = text_starts_with(name, "profile ") ? bare_value(name + 8) : name;
        return NULL;
    }
    if (setting->profile == NULL) {
        return "it belongs to no profile; put a line '[default]' above it";
    }
    setting->name = profile_file_trim(line);
    setting->value = bare_value(mark + 1);
    return NULL;
}

typedef struct {
    const char *name; /* "" outside any */
    size_t indent;
} group_t;

/* A name with no value opens a group, which holds the lines that are indented further. */
static void place_in_group(profile_setting_t *setting, size_t indent, group_t *group)
{
    if (indent <= group->indent) {
        group->name = "";
    }
    setting->group = group->name;
    if ((setting->value[0] == '\0') && (group->name[0] == '\0') &&
        (strncasecmp(setting->name, "aws_", 4) != 0)) {
        *group = (group_t){setting->name, indent};
    }
}

bool profile_file_read(const char *path, profile_visitor_t visit, void *arg)
{
    char *text = read_text(path);
    profile_setting_t setting = {0};
    group_t group = {"", 0};
    bool is_good = text != NULL;

    for (char *next = text; is_good && (*next != '\0');) {
        char *line = next, *end = line + strcspn(line, "\r\n");

        next = end + (text_starts_with(end, "\r\n") ? 2 : (*end != '\0'));
        *end = '\0';
        ++setting.line;

        char *content = profile_file_trim(line);
        const char *objection = parse_line(content, &setting);

        if (setting.name != NULL) {
            place_in_group(&setting, content - line, &group);
        } else if (content[0] == '[') {
            group.name = "";
        }
        if (objection != NULL) {
            report("%s:%u: cannot read this line: %s", path, setting.line, objection);
        }
        is_good = (objection == NULL) && ((setting.name == NULL) || visit(&setting, arg));
    }
    free(text);
    return is_good;
}
