#include "s3/gateway/page.h"

#include "s3/common/uri.h"
#include "s3/common/words.h"

#include <stdio.h>

static const char *or_empty(const char *text)
{
    return (text != NULL) ? text : "";
}

bool gateway_page_start(gateway_page_t *page, gateway_request_t *request, const char *limit,
                        uint64_t most, const char *marker)
{
    const gateway_target_t *target = &request->target;
    const char *encoding = gateway_parameter(target, "encoding-type");
    const char *asked = gateway_parameter(target, limit);

    *page = (gateway_page_t){.request = request,
                             .prefix = or_empty(gateway_parameter(target, "prefix")),
                             .delimiter = or_empty(gateway_parameter(target, "delimiter")),
                             .encodes = s3_is_word(encoding, "url"),
                             .most = most};
    /* No key lies between a longer marker and its first 1,024 bytes. */
    snprintf(page->marker, sizeof(page->marker), "%s", or_empty(marker));
    if ((or_empty(encoding)[0] != '\0') && !page->encodes) {
        return gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT, "encoding-type must be url");
    }
    if ((or_empty(asked)[0] != '\0') && !s3_decimal_parse(asked, &page->most)) {
        return gateway_fail(&request->error, GATEWAY_INVALID_ARGUMENT, "%s is not a number", limit);
    }
    page->most = objrdma_least(page->most, most);
    return true;
}

void gateway_page_add_name(const gateway_page_t *page, s3_text_t *xml, const char *element,
                           const char *name)
{
    s3_text_printf(xml, "<%s>", element);
    (page->encodes ? s3_uri_encode_path : s3_xml_escape)(xml, name);
    s3_text_printf(xml, "</%s>", element);
}

static bool take_room(gateway_page_t *page, const char *name)
{
    if (page->count == page->most) {
        page->is_truncated = true;
        return false;
    }
    ++page->count;
    snprintf(page->last, sizeof(page->last), "%s", name);
    return true;
}

bool gateway_page_offer(gateway_page_t *page, const char *name)
{
    const size_t length = strlen(page->prefix);
    char folded[UCP_OBJRDMA_KEY_MAX + 1];

    if (page->is_truncated || (strncmp(name, page->prefix, length) != 0)) {
        return false;
    }

    const char *end = (page->delimiter[0] != '\0') ? strstr(name + length, page->delimiter) : NULL;
    if (end == NULL) {
        return take_room(page, name);
    }
    snprintf(folded, sizeof(folded), "%.*s", (int)(end - name + strlen(page->delimiter)), name);
    if ((strcmp(folded, page->marker) > 0) && (strcmp(folded, page->last) != 0) &&
        take_room(page, folded)) {
        s3_text_add(&page->prefixes, "<CommonPrefixes>");
        gateway_page_add_name(page, &page->prefixes, "Prefix", folded);
        s3_text_add(&page->prefixes, "</CommonPrefixes>");
    }
    return false;
}

static int on_name(ucp_objrdma_listing_t *listing, const char *name,
                   const ucp_objrdma_object_info_t *info)
{
    gateway_page_t *page = ucs_container_of(listing, gateway_page_t, listing);

    if ((strcmp(name, page->marker) > 0) && gateway_page_offer(page, name) &&
        !page->add(page, name, info)) {
        --page->count;
    }
    return !page->is_truncated && !gateway_failed(&page->request->error);
}

bool gateway_page_fill(gateway_page_t *page, const gateway_place_t *place)
{
    gateway_error_t *error = &page->request->error;

    page->listing = (ucp_objrdma_listing_t){
        page->marker, (strcmp(page->delimiter, "/") == 0) ? '/' : '\0', on_name};
    return (page->most == 0) ||
           (gateway_place_check(place, place->storage->base.list(&place->call, &page->listing),
                                error) &&
            !gateway_failed(error));
}

void gateway_page_add_terms(const gateway_page_t *page, s3_text_t *xml)
{
    gateway_page_add_name(page, xml, "Prefix", page->prefix);
    if (page->delimiter[0] != '\0') {
        gateway_page_add_name(page, xml, "Delimiter", page->delimiter);
    }
    if (page->encodes) {
        s3_xml_add(xml, "EncodingType", "url");
    }
}

void gateway_page_add_contents(const gateway_page_t *page, s3_text_t *xml)
{
    s3_text_add(xml, s3_text_string(&page->entries));
    s3_text_add(xml, s3_text_string(&page->prefixes));
    xml->failed |= page->entries.failed || page->prefixes.failed;
}

void gateway_page_free(gateway_page_t *page)
{
    s3_text_free(&page->entries);
    s3_text_free(&page->prefixes);
}
