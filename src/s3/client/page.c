#include "s3/client/page.h"

#include "s3/client/reply.h"
#include "s3/common/date.h"
#include "s3/common/uri.h"
#include "s3/common/words.h"
#include "s3/common/xml.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    s3_page_t *page;
    char *free_room; /* in the page's names */
    const char *prefix;
    const char *after;
    bool is_encoded;
} reader_t;

static bool read_info(const s3_xml_t *object, ucp_objrdma_object_info_t *info)
{
    info->field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE;
    if (s3_date_parse(s3_xml_text(object, "LastModified"), &info->modified)) {
        info->field_mask |= UCP_OBJRDMA_OBJECT_INFO_FIELD_MODIFIED;
    }
    s3_info_set_version(info, s3_xml_text(object, "ETag"));
    return s3_decimal_parse(s3_xml_text(object, "Size"), &info->size);
}

static bool read_entries(reader_t *reader, const s3_xml_t *element, const char *label)
{
    for (; element != NULL; element = s3_xml_next(element)) {
        const char *const text = s3_xml_text(element, label);
        char *const name = reader->free_room;
        objrdma_wire_entry_t entry = {.name = name};

        if (text == NULL) {
            return false;
        }
        reader->free_room = stpcpy(name, text) + 1;
        if ((reader->is_encoded && !s3_uri_decode(name)) ||
            ((strcmp(label, "Key") == 0) && !read_info(element, &entry.info))) {
            return false;
        }
        if ((strncmp(name, reader->prefix, strlen(reader->prefix)) == 0) &&
            (strcmp(name, reader->after) > 0)) {
            reader->page->entries[reader->page->count++] = entry;
        }
    }
    return true;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const objrdma_wire_entry_t *)a)->name, ((const objrdma_wire_entry_t *)b)->name);
}

/* S3 lists keys and folded prefixes apart. */
static void merge(s3_page_t *page)
{
    size_t kept = 0;

    qsort(page->entries, page->count, sizeof(*page->entries), compare_entries);
    for (size_t i = 0; i < page->count; ++i) {
        if ((kept == 0) || (compare_entries(&page->entries[kept - 1], &page->entries[i]) != 0)) {
            page->entries[kept++] = page->entries[i];
        }
    }
    page->count = kept;
}

static bool make_room(s3_page_t *page, const s3_xml_t *parent)
{
    size_t count = 1, bytes = 1;

    for (const s3_xml_t *item = (parent != NULL) ? parent->first_child : NULL; item != NULL;
         item = item->next_sibling) {
        ++count;
        for (const s3_xml_t *field = item->first_child; field != NULL;
             field = field->next_sibling) {
            bytes += field->text.length + 1;
        }
    }
    page->entries = calloc(count, sizeof(*page->entries));
    page->names = malloc(bytes);
    return (page->entries != NULL) && (page->names != NULL);
}

static const char *read_root(reader_t *reader, const s3_xml_t *root)
{
    const bool has_buckets = strcmp(root->name, "ListAllMyBucketsResult") == 0;
    const s3_xml_t *const parent = has_buckets ? s3_xml_child(root, "Buckets") : root;
    const char *const next = s3_xml_text(root, "NextContinuationToken");
    s3_page_t *const page = reader->page;

    if (!has_buckets && (strcmp(root->name, "ListBucketResult") != 0)) {
        return "it is no listing";
    }
    if (!make_room(page, parent)) {
        return "out of memory";
    }
    reader->free_room = page->names;
    reader->is_encoded = s3_is_word(s3_xml_text(root, "EncodingType"), "url");
    if (!read_entries(reader, s3_xml_child(parent, "Bucket"), "Name") ||
        !read_entries(reader, s3_xml_child(parent, "Contents"), "Key") ||
        !read_entries(reader, s3_xml_child(parent, "CommonPrefixes"), "Prefix")) {
        return "an entry lacks its name or its size";
    }
    merge(page);
    if (!s3_is_word(s3_xml_text(root, "IsTruncated"), "true")) {
        return NULL;
    }
    if ((next == NULL) || (next[0] == '\0')) {
        return "it is truncated, and has no continuation token";
    }
    page->next = strdup(next);
    return (page->next != NULL) ? NULL : "out of memory";
}

const char *s3_page_parse(s3_page_t *page, const s3_text_t *body, const char *prefix,
                          const char *after)
{
    reader_t reader = {.page = page, .prefix = prefix, .after = after};
    const char *why = NULL;
    s3_xml_t *const root = s3_xml_parse(s3_text_string(body), body->length, &why);

    *page = (s3_page_t){0};
    if (root != NULL) {
        why = read_root(&reader, root);
    }
    s3_xml_free(root);
    return why;
}

void s3_page_free(s3_page_t *page)
{
    free(page->entries);
    free(page->names);
    free(page->next);
    *page = (s3_page_t){0};
}
