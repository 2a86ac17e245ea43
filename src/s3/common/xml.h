/* S3's XML: elements that hold text or other elements. Attributes and namespaces mean nothing. */
#ifndef OBJRDMA_S3_XML_H
#define OBJRDMA_S3_XML_H

#include "s3/common/text.h"

#define S3_XML_PROLOG       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
#define S3_XML_NAMESPACE    "http://s3.amazonaws.com/doc/2006-03-01/"
#define S3_XML_DEPTH_MAX    16
#define S3_XML_ELEMENTS_MAX 200000

typedef struct s3_xml {
    struct s3_xml *parent, *first_child, *last_child, *next_sibling;
    s3_text_t text; /* as it was sent, white space included */
    char name[];    /* without a prefix */
} s3_xml_t;

/*
 * Returns the root, or NULL and a static text in `*why_p`. It refuses a DOCTYPE, and so all
 * entities but XML's own five, and documents past the limits above.
 */
s3_xml_t *s3_xml_parse(const void *data, size_t size, const char **why_p);

/* Takes the root, or NULL. */
void s3_xml_free(s3_xml_t *root);

/* The first child of that name, and the next sibling of an element's name. Both pass NULL on. */
const s3_xml_t *s3_xml_child(const s3_xml_t *parent, const char *name);
const s3_xml_t *s3_xml_next(const s3_xml_t *element);

/* The text of the first child of that name, or NULL. */
const char *s3_xml_text(const s3_xml_t *parent, const char *name);

/*
 * Adds `string` as character data. Line breaks, tabs and other control characters become numeric
 * references, as in S3, though XML 1.0 allows only the first two: see s3_xml_can_hold.
 */
void s3_xml_escape(s3_text_t *text, const char *string);

/* Adds <name>value</name>, with the value escaped. */
void s3_xml_add(s3_text_t *text, const char *name, const char *value);

/* Whether `string` is UTF-8 with only characters that XML 1.0 has. */
bool s3_xml_can_hold(const char *string);

#endif
