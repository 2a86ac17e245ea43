#include "s3/common/xml.h"

#include "object/utf8.h"

#include <expat.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    XML_Parser parser;
    s3_xml_t *root, *open;
    unsigned depth, elements;
    const char *refusal; /* once set, Expat may still call the handlers */
} reader_t;

static void refuse(reader_t *reader, const char *why)
{
    reader->refusal = why;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void on_start(void *arg, const char *name, const char **attributes)
{
    reader_t *const reader = arg;
    s3_xml_t *const parent = reader->open;
    const char *const colon = strrchr(name, ':');

    (void)attributes;
    if (reader->refusal != NULL) {
        return;
    }
    if ((++reader->depth > S3_XML_DEPTH_MAX) || (++reader->elements > S3_XML_ELEMENTS_MAX)) {
        refuse(reader, "too many elements, or too deep");
        return;
    }
    name = (colon != NULL) ? colon + 1 : name;

    const size_t name_size = strlen(name) + 1;
    s3_xml_t *const element = calloc(1, sizeof(*element) + name_size);

    if (element == NULL) {
        refuse(reader, "out of memory");
        return;
    }
    memcpy(element->name, name, name_size);
    element->parent = parent;
    reader->open = element;
    if (parent == NULL) {
        reader->root = element;
        return;
    }
    *((parent->last_child != NULL) ? &parent->last_child->next_sibling : &parent->first_child) =
        element;
    parent->last_child = element;
}

static void on_end(void *arg, const char *name)
{
    reader_t *const reader = arg;

    (void)name;
    if (reader->refusal == NULL) {
        reader->open = reader->open->parent;
        --reader->depth;
    }
}

static void on_text(void *arg, const char *piece, int length)
{
    reader_t *const reader = arg;

    if (reader->refusal != NULL) {
        return;
    }
    s3_text_append(&reader->open->text, piece, length);
    if (reader->open->text.failed) {
        refuse(reader, "out of memory");
    }
}

static void on_doctype(void *arg, const char *name, const char *system_id, const char *public_id,
                       int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    refuse(arg, "a DOCTYPE is not allowed");
}

s3_xml_t *s3_xml_parse(const void *data, size_t size, const char **why_p)
{
    reader_t reader = {.parser = (size <= INT_MAX) ? XML_ParserCreate(NULL) : NULL};
    const char *start = data;

    if (reader.parser == NULL) {
        *why_p = "out of memory";
        return NULL;
    }
    /* Servers send white space ahead of a slow answer, to keep the connection alive. */
    for (; (size > 0) && (*start != '\0') && (strchr(" \t\r\n", *start) != NULL); --size) {
        ++start;
    }
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    if (XML_Parse(reader.parser, start, (int)size, XML_TRUE) != XML_STATUS_OK) {
        *why_p = (reader.refusal != NULL) ? reader.refusal
                                          : XML_ErrorString(XML_GetErrorCode(reader.parser));
        s3_xml_free(reader.root);
        reader.root = NULL;
    }
    XML_ParserFree(reader.parser);
    return reader.root;
}

void s3_xml_free(s3_xml_t *root)
{
    while (root != NULL) {
        s3_xml_t *const next = root->next_sibling;

        s3_xml_free(root->first_child);
        s3_text_free(&root->text);
        free(root);
        root = next;
    }
}

static const s3_xml_t *first_named(const s3_xml_t *element, const char *name)
{
    while ((element != NULL) && (strcmp(element->name, name) != 0)) {
        element = element->next_sibling;
    }
    return element;
}

const s3_xml_t *s3_xml_child(const s3_xml_t *parent, const char *name)
{
    return (parent != NULL) ? first_named(parent->first_child, name) : NULL;
}

const s3_xml_t *s3_xml_next(const s3_xml_t *element)
{
    return (element != NULL) ? first_named(element->next_sibling, element->name) : NULL;
}

const char *s3_xml_text(const s3_xml_t *parent, const char *name)
{
    const s3_xml_t *const child = s3_xml_child(parent, name);

    return (child != NULL) ? s3_text_string(&child->text) : NULL;
}

void s3_xml_escape(s3_text_t *text, const char *string)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&apos;", ['<'] = "&lt;", ['>'] = "&gt;"};

    for (; *string != '\0'; ++string) {
        const uint8_t byte = *string;

        if (byte < ' ') {
            s3_text_printf(text, "&#x%X;", byte);
        } else if ((byte <= '>') && (entities[byte] != NULL)) {
            s3_text_add(text, entities[byte]);
        } else {
            s3_text_append(text, string, 1);
        }
    }
}

void s3_xml_add(s3_text_t *text, const char *name, const char *value)
{
    s3_text_printf(text, "<%s>", name);
    s3_xml_escape(text, value);
    s3_text_printf(text, "</%s>", name);
}

bool s3_xml_can_hold(const char *string)
{
    for (size_t length; *string != '\0'; string += length) {
        uint32_t code = 0;

        length = objrdma_utf8_decode(string, &code);
        if ((length == 0) || (code == 0xfffe) || (code == 0xffff) ||
            ((code < ' ') && (strchr("\t\r\n", (int)code) == NULL))) {
            return false;
        }
    }
    return true;
}
