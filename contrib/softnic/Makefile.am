if HAVE_SOFTNIC
pkglib_LTLIBRARIES = libsoftnic.la
endif

libsoftnic_la_SOURCES = \
	address.c address.h ah.c buffer.c cm.h cm_address.c cm_chain.c cm_channel.c cm_connect.c cm_id.c \
	cm_outbox.c cm_qp.c cm_receive.c control.c counters.c counters.h cq.c cq.h device.c \
	device.h fabric.c fabric.h faults.c faults.h fifo.c fifo.h layout.h list.h mlx5.c \
	post_send.c process.c process.h profile.c profile.h qp.c qp.h qp_state.c query.c \
	reaper.c reaper.h recv_queue.c recv_queue.h refused.c region.c region.h request.h \
	reserved_qpn.c reserved_qpn.h responder.c responder.h send_queue.c send_queue.h \
	settings.c settings.h softnic.h stock_ucx.c transfer.c transfer.h util.c util.h world.c \
	world.h

# It stands in for libibverbs, librdmacm and libmlx5, so it takes their headers and links to none.
libsoftnic_la_CPPFLAGS = $(BASE_CPPFLAGS) $(UCX_CPPFLAGS)
libsoftnic_la_CFLAGS = $(BASE_CFLAGS)
libsoftnic_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/softnic.map
libsoftnic_la_LIBADD = -ldl
EXTRA_libsoftnic_la_DEPENDENCIES = softnic.map

EXTRA_DIST = softnic.map
