# libFuzzer targets, built only by 'make fuzzers' because they need Clang. The gtest suite replays
# corpus/NAME with any compiler.
FUZZ_CC = clang
fuzz_link = $(AM_V_GEN)$(FUZZ_CC) $(BASE_CPPFLAGS) -include $(top_builddir)/config.h -I$(ext) \
    -I$(top_srcdir)/src $(UCX_CPPFLAGS) $(BASE_CFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -o $@
ext = $(top_srcdir)/src/ucp_ext

fuzzers = fuzz_message fuzz_token
fuzzers: $(fuzzers)
.PHONY: fuzzers

message_files = $(srcdir)/message.c $(ext)/object/message.c
fuzz_message: $(message_files) $(srcdir)/message.h
	$(fuzz_link) $(message_files)

token_files = $(srcdir)/token.c $(ext)/base/error.c $(ext)/token/layout.c $(ext)/token/parse.c \
    $(ext)/token/span.c
fuzz_token: $(token_files) $(srcdir)/token.h
	$(fuzz_link) $(token_files)

# The ordinary build compiles the targets too, so that they do not rot and clang-tidy sees them.
noinst_LIBRARIES = libtargets.a
libtargets_a_CPPFLAGS = $(BASE_CPPFLAGS) -I$(ext) -I$(top_srcdir)/src $(UCX_CPPFLAGS)
libtargets_a_CFLAGS = $(BASE_CFLAGS)
libtargets_a_SOURCES = message.c message.h token.c token.h

include $(srcdir)/rdmo.am
include $(srcdir)/transport.am
if HAVE_S3
include $(srcdir)/s3_client.am
include $(srcdir)/s3_gateway.am
include $(srcdir)/s3_hipobj.am
endif

CLEANFILES = $(fuzzers)
EXTRA_DIST = corpus run
