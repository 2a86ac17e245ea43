#include "kinds.h"

#define ONE_SEGMENT  8000
#define TWO_SEGMENTS (9 * KIB)

const kind_info_t kinds[KINDS] = {
    [TAG_SHORT] = {"tag-short", 1, 64, BY_SEND},
    [TAG_EAGER] = {"tag-eager", 256, ONE_SEGMENT, BY_SEND},
    [TAG_FRAGMENTS] = {"tag-fragments", TWO_SEGMENTS, RENDEZVOUS_THRESHOLD - KIB, BY_SEND},
    [TAG_RENDEZVOUS] = {"tag-rendezvous", RENDEZVOUS_THRESHOLD, LARGEST_MESSAGE,
                        BY_READ | BY_WRITE},
    [TAG_SYNC] = {"tag-sync", 1, ONE_SEGMENT, BY_SEND},
    [AM_SHORT] = {"am-short", 1, 64, BY_SEND},
    [AM_EAGER] = {"am-eager", 256, ONE_SEGMENT, BY_SEND},
    [AM_FRAGMENTS] = {"am-fragments", TWO_SEGMENTS, RENDEZVOUS_THRESHOLD - KIB, BY_SEND},
    [AM_RENDEZVOUS] = {"am-rendezvous", RENDEZVOUS_THRESHOLD, LARGEST_MESSAGE, BY_READ | BY_WRITE},
    [RMA_PUT] = {"put", 1, LARGEST_RMA, BY_WRITE},
    [RMA_GET] = {"get", 1, LARGEST_RMA, BY_READ},
    [OBJECT_PUT] = {"object-put", 1, LARGEST_OBJECT, BY_READ},
    [OBJECT_GET] = {"object-get", 1, LARGEST_OBJECT, BY_WRITE},
    [RDMO_APPEND] = {"rdmo-append", 1, LARGEST_RDMO, BY_SEND},
    [RDMO_SCATTER] = {"rdmo-scatter", 1, 7000, BY_SEND},
    [RDMO_LARGE] = {"rdmo-large", TWO_SEGMENTS, LARGEST_RDMO, BY_READ},
    [RDMO_REMOTE_APPEND] = {"rdmo-remote-append", 1, LARGEST_RDMO, BY_WRITE},
    [RDMO_REMOTE_SCATTER] = {"rdmo-remote-scatter", 1, 7000, BY_WRITE},
    [RDMO_REMOTE_LARGE] = {"rdmo-remote-large", TWO_SEGMENTS, LARGEST_RDMO, BY_WRITE},
};
