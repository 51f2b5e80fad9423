# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(RDMA_CFLAGS) $(JANSSON_CFLAGS) $(LIBTRACEFS_CFLAGS) $(LIBNFTABLES_CFLAGS) $(LIBNL_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
LDADD = libcmstress.a $(RDMA_LIBS) $(JANSSON_LIBS) $(LIBTRACEFS_LIBS) $(LIBNFTABLES_LIBS) \
	$(LIBNL_LIBS) -lev -lm

noinst_LIBRARIES = libcmstress.a
libcmstress_a_SOURCES = \
	src/core/alarms.c src/core/alarms.h src/core/base.c src/core/base.h src/core/cm_timers.c \
	src/core/cm_timers.h src/core/conn.c src/core/conn.h src/core/conn_close.c \
	src/core/conn_data.c src/core/conn_open.c src/core/conn_steps.h src/core/explain.c \
	src/core/explain.h src/core/facts.c src/core/facts.h src/core/fault.c src/core/fault.h \
	src/core/gate.c src/core/gate.h src/core/histogram.c src/core/histogram.h \
	src/core/hosts.c src/core/hosts.h src/core/lane.c src/core/lane.h src/core/mesh_lines.h \
	src/core/option.c src/core/option.h src/core/pacer.c src/core/pacer.h src/core/pattern.c \
	src/core/pattern.h src/core/payload.c src/core/payload.h src/core/plan.c src/core/plan.h \
	src/core/plan_options.c src/core/private_data.c src/core/private_data.h src/core/record.c \
	src/core/record.h src/core/row.c src/core/row.h src/core/search.c src/core/search.h \
	src/core/series.c src/core/series.h src/core/tally.c src/core/tally.h src/core/text.c \
	src/core/text.h src/core/timeline.c src/core/timeline.h src/core/trace_event.c \
	src/core/trace_event.h src/core/tracker.c src/core/tracker.h src/core/units.c \
	src/core/units.h src/core/waits.c src/core/waits.h \
	src/codec/doc.c src/codec/doc.h src/codec/facts_codec.c src/codec/facts_codec.h \
	src/codec/histogram_codec.c src/codec/histogram_codec.h src/codec/plan_codec.c \
	src/codec/plan_codec.h src/codec/result.h src/codec/result_build.c \
	src/codec/result_derive.c src/codec/result_merge.c src/codec/result_ports.c \
	src/codec/result_read.c src/codec/row_codec.c src/codec/row_codec.h src/codec/wire.c \
	src/codec/wire.h \
	src/fabric/actions.c src/fabric/cq_pool.c src/fabric/cq_pool.h src/fabric/device.c \
	src/fabric/device.h src/fabric/events.c src/fabric/fabric.c src/fabric/fabric.h \
	src/fabric/messages.c src/fabric/parts.h src/fabric/path.c src/fabric/qp.c \
	src/host/address.c src/host/address.h src/host/audit.c src/host/audit.h \
	src/host/ceiling.c src/host/ceiling.h src/host/child.c src/host/child.h \
	src/host/counters.c src/host/counters.h src/host/drops.c src/host/drops.h \
	src/host/netfilter.c src/host/netfilter.h src/host/qpn_range.c src/host/qpn_range.h \
	src/host/system.c src/host/system.h src/host/tracer.c src/host/tracer.h \
	src/run/checks.c src/run/checks.h src/run/control.c src/run/control.h src/run/dial.c \
	src/run/end.c src/run/end.h src/run/join.c src/run/locate.c src/run/locate.h \
	src/run/peer.c src/run/phases.c src/run/progress.c src/run/run.c src/run/run.h \
	src/run/server.h src/run/server_listen.c src/run/server_run.c src/run/session.h \
	src/run/signals.c src/run/signals.h src/run/worker.c src/run/worker.h \
	src/run/worker_loop.c \
	src/report/chart.c src/report/chart.h src/report/compare.c src/report/csv.c \
	src/report/diagnose.c src/report/figures.c src/report/figures.h src/report/heat_map.c \
	src/report/html.c src/report/json.c src/report/judge.c src/report/markup.c \
	src/report/markup.h src/report/pairs.c src/report/report.h src/report/summary.c \
	src/report/tables.c src/report/tables.h src/report/text.c \
	src/cli/commands.h src/cli/display.c src/cli/display.h src/cli/doctor.c src/cli/expect.c \
	src/cli/expect.h src/cli/mesh.c src/cli/options.c src/cli/outputs.c src/cli/outputs.h \
	src/cli/run.c src/cli/saved.c src/cli/scenarios.c src/cli/scenarios.h src/cli/settings.c \
	src/cli/settings.h src/cli/sweep.c src/cli/timeouts.c src/cli/trial.c src/cli/trial.h \
	src/cli/verify.c

bin_PROGRAMS = cmstress
cmstress_SOURCES = src/cli/main.c

if HAVE_MPI
pkglibexec_PROGRAMS = cmstress-mesh
cmstress_mesh_SOURCES = src/mpi/part.c src/mpi/part.h src/mpi/rank.c
cmstress_mesh_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
cmstress_mesh_LDADD = libcmstress.a $(MPI_LIBS) -lm
endif

# The lab. The copy in the build tree reads the source tree's files.
labdir = $(pkgdatadir)/lab
dist_lab_DATA = src/lab/guest.sh src/lab/job.sh src/lab/kernel.sh src/lab/matrix.sh \
	src/lab/options.sh src/lab/qemu.sh
dist_lab_SCRIPTS = src/lab/init src/lab/lab-rsh
noinst_SCRIPTS = cmstress-lab
make_lab = $(SED) -e 's|@version[@]|$(VERSION)|' $(srcdir)/src/lab/cmstress-lab.in -e

cmstress-lab: src/lab/cmstress-lab.in Makefile
	$(AM_V_GEN)$(make_lab) 's|@labdir[@]|$(abs_srcdir)/src/lab|' >$@ && chmod +x $@

install-exec-local:
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(make_lab) 's|@labdir[@]|$(labdir)|' >'$(DESTDIR)$(bindir)/cmstress-lab'
	chmod 755 '$(DESTDIR)$(bindir)/cmstress-lab'

uninstall-local:
	rm -f '$(DESTDIR)$(bindir)/cmstress-lab'

# The helper's path is compiled in, so a new prefix must reach this file.
src/cli/mesh.$(OBJEXT): Makefile

CLEANFILES = cmstress-lab
EXTRA_DIST = src/lab/cmstress-lab.in
