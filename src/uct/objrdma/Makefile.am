AM_CPPFLAGS = $(BASE_CPPFLAGS) -include $(top_builddir)/config.h $(UCX_CPPFLAGS)
AM_CFLAGS = $(BASE_CFLAGS) -fvisibility=hidden

# The loader is the same for every UCX release, and links to none.
lib_LTLIBRARIES = libuct_objrdma.la
libuct_objrdma_la_SOURCES = loader/back_end.h loader/loader.c
libuct_objrdma_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete
libuct_objrdma_la_LIBADD = -ldl

# The back end is installed beside those of other releases. The ending puts its own in its soname.
back_end = libuct_objrdma_ucx$(UCX_RELEASE).so
noinst_LTLIBRARIES = libuct_objrdma_ucx.la
libuct_objrdma_ucx_la_LDFLAGS = -module -avoid-version -shrext $(UCX_RELEASE).so \
	-rpath $(pkglibdir) $(UCX_LDFLAGS)
libuct_objrdma_ucx_la_LIBADD = -luct -lucs -lucm -lrdmacm -libverbs $(MLX5_LIBS)
libuct_objrdma_ucx_la_SOURCES = \
	abi/abi.h \
	abi/cache.c \
	abi/component.c \
	abi/iface_ops.c \
	abi/layouts.h \
	abi/md_ops.c \
	abi/private.h \
	abi/probe.c \
	abi/wireup.c \
	address.c \
	address.h \
	base/bell.h \
	base/clock.h \
	base/completion.h \
	base/fault.c \
	base/fault.h \
	base/ip.c \
	base/ip.h \
	base/list.h \
	base/lock_limit.h \
	base/map.c \
	base/map.h \
	base/random.h \
	base/route.c \
	base/route.h \
	base/watch.c \
	base/watch.h \
	cm/cm.c \
	cm/cm.h \
	cm/dial.c \
	cm/events.c \
	cm/hello.c \
	cm/hello.h \
	cm/incidents.c \
	cm/link.c \
	cm/link.h \
	cm/listener.c \
	cm/paths.c \
	cm/peer.c \
	cm/private.h \
	conn/batch.c \
	conn/batch.h \
	conn/conn.c \
	conn/conn.h \
	conn/control.c \
	conn/end.c \
	conn/keepalive.c \
	conn/probe_turns.c \
	conn/post.h \
	conn/retire.c \
	conn/send.c \
	ep/am.c \
	ep/cancel.c \
	ep/ep.c \
	ep/ep.h \
	ep/flush.c \
	ep/iov.h \
	ep/pending.c \
	ep/rma.c \
	ext/choose_port.c \
	ext/exporter.c \
	ext/ext.h \
	ext/import.c \
	ext/pair.c \
	ext/pair_port.c \
	ext/pair_port.h \
	ext/pair_table.h \
	ext/region.c \
	ext/table.c \
	ext/table.h \
	frame.h \
	iface/event.c \
	iface/iface.c \
	iface/iface.h \
	iface/progress.c \
	iface/query.c \
	iface/receive.c \
	md/cache.c \
	md/cache.h \
	md/dead_keys.c \
	md/dead_keys.h \
	md/device.c \
	md/device.h \
	md/gid.c \
	md/gid.h \
	md/loan.c \
	md/loan.h \
	md/md.c \
	md/md.h \
	md/memory.c \
	md/memory.h \
	md/port.c \
	md/port.h \
	md/qpn.c \
	md/qpn.h \
	md/remap.c \
	md/remap.h \
	md/room.c \
	md/room.h \
	md/source_filter.c \
	md/source_filter.h \
	path.h \
	queue/pool.c \
	queue/pool.h \
	queue/queues.c \
	queue/queues.h \
	queue/request.h \
	queue/rxq.c \
	queue/rxq.h \
	queue/stage.c \
	queue/stage.h \
	queue/txq.c \
	queue/txq.h \
	queue/wr_id.h \
	rc/rc.c \
	settings.c \
	settings.h

if HAVE_MLX5_DC
libuct_objrdma_ucx_la_SOURCES += dc/bare.c dc/dc.c dc/dc.h dc/initiator.c dc/pool.c dc/target.c
else
libuct_objrdma_ucx_la_SOURCES += dc/absent.c
endif

install-exec-local: libuct_objrdma_ucx.la
	$(MKDIR_P) "$(DESTDIR)$(pkglibdir)"
	$(INSTALL_PROGRAM) .libs/$(back_end) "$(DESTDIR)$(pkglibdir)"

uninstall-local:
	rm -f "$(DESTDIR)$(pkglibdir)/$(back_end)"
