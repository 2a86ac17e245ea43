/* The gateway's parsers. Each target also checks what must hold of whatever was accepted. */
#include "object/server/networks.h"
#include "s3/common/uri.h"
#include "s3/gateway/chunks.h"
#include "s3/gateway/conditions.h"
#include "s3/gateway/manifest.h"
#include "s3/gateway/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc_p, char ***argv_p);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: not true: %s\n", __LINE__, #condition);                      \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

static bool is_same_text(const s3_text_t *a, const s3_text_t *b)
{
    return (a->length == b->length) &&
           (memcmp(s3_text_string(a), s3_text_string(b), a->length) == 0);
}

/* The names fit, and come back from their own encoding. */
static void check_target(char *text, size_t size)
{
    gateway_error_t error = {0};
    gateway_target_t first, second;
    s3_text_t path = {0};

    (void)size;
    if (gateway_target_parse(text, &first, &error)) {
        REQUIRE((strlen(first.bucket) <= UCP_OBJRDMA_BUCKET_MAX) && !strchr(first.bucket, '/'));
        REQUIRE(strlen(first.key) <= UCP_OBJRDMA_KEY_MAX);
        s3_text_add(&path, "/");
        s3_uri_encode(&path, first.bucket);
        s3_text_add(&path, "/");
        s3_uri_encode_path(&path, first.key);
        REQUIRE(gateway_target_parse(path.data, &second, &error));
        REQUIRE((strcmp(first.bucket, second.bucket) == 0) && (strcmp(first.key, second.key) == 0));
        gateway_target_check_query(&first, "uploadId partNumber", &error);
        gateway_target_free(&second);
    } else {
        REQUIRE(gateway_failed(&error));
    }
    gateway_target_free(&first);
    s3_text_free(&path);
}

static bool collect(void *text, const void *data, size_t length, gateway_error_t *error)
{
    (void)error;
    s3_text_append(text, data, length);
    return true;
}

static bool decode(const char *text, size_t size, size_t step, const s3_signer_t *signer,
                   s3_text_t *output)
{
    gateway_chunks_t chunks = {.take = collect, .arg = output, .signer = signer};
    gateway_error_t error = {0};
    bool is_good = true;

    for (size_t done = 0; is_good && (done < size); done += step) {
        is_good = gateway_chunks_feed(&chunks, text + done,
                                      (size - done < step) ? size - done : step, &error);
    }
    is_good = is_good && gateway_chunks_finish(&chunks, &error);
    REQUIRE(is_good != gateway_failed(&error));
    gateway_chunks_free(&chunks);
    return is_good;
}

/* How a body is cut up makes no difference, and no guess passes for a signature. */
static void check_chunks(char *text, size_t size)
{
    static const s3_signer_t signer = {.time = "20130524T000000Z"};
    s3_text_t whole = {0}, cut = {0};

    REQUIRE(decode(text, size, size, NULL, &whole) == decode(text, size, 3, NULL, &cut));
    REQUIRE(is_same_text(&whole, &cut));
    REQUIRE(!decode(text, size, size, &signer, &cut));
    s3_text_free(&whole);
    s3_text_free(&cut);
}

/* A range stays inside its object, and If-Match never holds where If-None-Match does. */
static void check_conditions(char *text, size_t size)
{
    const uint64_t sizes[] = {0, 1, size, UINT64_MAX};
    const char *etag = "\"abc-1\"";
    gateway_range_t range;

    for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); ++i) {
        const gateway_range_kind_t kind = gateway_range_parse(text, sizes[i], &range);

        REQUIRE((range.offset <= sizes[i]) && (range.length <= sizes[i] - range.offset));
        REQUIRE((kind == GATEWAY_RANGE_PART) ? (range.length > 0) : (range.length == sizes[i]));
    }
    REQUIRE(gateway_conditions_judge(&(gateway_conditions_t){.match = text, .none_match = text},
                                     etag, 0) != GATEWAY_CONDITIONS_HOLD);
    REQUIRE(!gateway_etag_is(text, etag) || (strcasestr(text, "abc-1") != NULL));
    gateway_range_counts(text, etag, 0);
}

/* Notes that were edited by hand still give sound headers, and are stable once rewritten. */
static void check_notes(char *text, size_t size)
{
    const ucp_objrdma_object_info_t info = {.size = size};
    gateway_description_t first = {0}, second = {0}, kept = {0};
    s3_text_t once = {0}, twice = {0};
    gateway_error_t error = {0};

    REQUIRE(gateway_description_parse(text, &info, &first));
    REQUIRE((first.etag[0] == '"') && (first.etag[strlen(first.etag) - 1] == '"'));
    for (size_t i = 0; i < first.headers.count; ++i) {
        REQUIRE(!strpbrk(first.headers.items[i].name, " :\r\n"));
        REQUIRE(!strpbrk(first.headers.items[i].value, "\r\n"));
    }
    gateway_description_format(&first, &once);
    REQUIRE(gateway_description_parse(once.data, &info, &second));
    gateway_description_format(&second, &twice);
    REQUIRE(is_same_text(&once, &twice));
    gateway_description_keep(&kept, &first.headers, &error);

    gateway_description_free(&first);
    gateway_description_free(&second);
    gateway_description_free(&kept);
    s3_text_free(&once);
    s3_text_free(&twice);
}

static void check_manifest(char *text, size_t size)
{
    const char *why;
    s3_xml_t *root = s3_xml_parse(text, size, &why);
    gateway_manifest_t manifest = {0};
    gateway_error_t error = {0};

    if ((root != NULL) && gateway_manifest_parse(root, &manifest, &error)) {
        REQUIRE(manifest.count > 0);
        for (size_t i = 0; i < manifest.count; ++i) {
            REQUIRE(manifest.parts[i].number > ((i > 0) ? manifest.parts[i - 1].number : 0));
            REQUIRE(manifest.parts[i].number <= S3_PARTS_MAX);
        }
    }
    free(manifest.parts);
    s3_xml_free(root);
}

/* An address is in a network for just as long as the network's leading bits stay as they are. */
static void check_networks(char *text, size_t size)
{
    objrdma_networks_t networks;

    (void)size;
    if (objrdma_networks_parse(text, &networks) != UCS_OK) {
        return;
    }
    REQUIRE((networks.count > 0) && !objrdma_networks_allow(&networks, NULL));
    networks.count = 1;
    for (unsigned bit = 0; bit < 128; ++bit) {
        objrdma_network_t near = networks.networks[0];

        near.address[bit / 8] ^= 0x80 >> (bit % 8);
        REQUIRE(objrdma_networks_allow(&networks, near.address) == (bit >= near.bits));
    }
}

static void (*check)(char *text, size_t size);

int LLVMFuzzerInitialize(int *argc_p, char ***argv_p)
{
    static const struct {
        const char *suffix;
        void (*check)(char *text, size_t size);
    } targets[] = {{"_chunks", check_chunks},     {"_conditions", check_conditions},
                   {"_manifest", check_manifest}, {"_networks", check_networks},
                   {"_notes", check_notes},       {"_target", check_target}};
    const char *suffix = strrchr((*argv_p)[0], '_');

    (void)argc_p;
    for (size_t i = 0; (suffix != NULL) && (i < sizeof(targets) / sizeof(targets[0])); ++i) {
        if (strcmp(suffix, targets[i].suffix) == 0) {
            check = targets[i].check;
        }
    }
    REQUIRE(check != NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(1, size + 1);

    REQUIRE(text != NULL);
    check(memcpy(text, data, size), size);
    free(text);
    return 0;
}
