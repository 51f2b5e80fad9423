# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(RDMA_CFLAGS) $(JANSSON_CFLAGS) $(LIBTRACEFS_CFLAGS) $(LIBNFTABLES_CFLAGS) $(LIBNL_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
ARFLAGS = cr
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
	rm -f '$(DESTDIR)$(bindir)/cmstress-lab' '$(DESTDIR)$(completiondir)/cmstress' \
		'$(DESTDIR)$(completiondir)/cmstress-lab'

# The helper's path is compiled in, so a new prefix must reach this file.
src/cli/mesh.$(OBJEXT): Makefile

dist_man_MANS = man/cmstress.1 man/cmstress-lab.1 man/cmstress.5 man/cmstress.7
dist_doc_DATA = README COPYING

completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $(srcdir)/src/cli/completion.bash '$(DESTDIR)$(completiondir)/cmstress'
	ln -sf cmstress '$(DESTDIR)$(completiondir)/cmstress-lab'

examplesdir = $(docdir)/examples
dist_examples_SCRIPTS = \
	examples/bisect.sh examples/ci-gate.sh examples/compare-kernels.sh examples/drep-loss.sh \
	examples/nvme-stress.sh examples/nvme-target.sh examples/one-host.sh examples/packages.sh \
	examples/quickstart.sh examples/scale.sh examples/soak.sh examples/timewait.sh
dist_examples_DATA = examples/cmstress.service

# Tests. Those of the lab come last, since they take minutes.
if HAVE_CMOCKA
UNIT_TESTS = tests/unit/test_conn tests/unit/test_property tests/unit/test_records \
	tests/unit/test_values
check_LIBRARIES = tests/unit/libsim.a
endif
check_PROGRAMS = $(UNIT_TESTS)
tests_unit_libsim_a_SOURCES = tests/unit/sim.c tests/unit/sim.h tests/unit/unit.h
UNIT_LIBS = tests/unit/libsim.a $(LDADD) $(CMOCKA_LIBS)
tests_unit_test_conn_LDADD = $(UNIT_LIBS)
tests_unit_test_property_LDADD = $(UNIT_LIBS)
tests_unit_test_records_LDADD = $(UNIT_LIBS)
tests_unit_test_values_LDADD = $(UNIT_LIBS)

CLI_TESTS = \
	tests/cli/browser.test tests/cli/results.test tests/cli/server.test tests/cli/usage.test
ALL_LAB_TESTS = tests/lab/limits.test tests/lab/mesh.test tests/lab/survive.test \
	tests/lab/lab.test tests/lab/install.test tests/lab/main.test tests/lab/engine.test \
	tests/lab/faults.test tests/lab/operations.test tests/lab/verify.test
if WITH_LAB_TESTS
LAB_TESTS = $(ALL_LAB_TESTS)
endif
# tests/run.sh --full adds these.
LONG_TESTS = tests/lab/scale.test
TESTS = $(UNIT_TESTS) $(CLI_TESTS) $(LAB_TESTS)

LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export SOURCE_DIR='$(abs_srcdir)' BUILD_DIR='$(abs_builddir)' \
	CMOCKA_MESSAGE_OUTPUT=TAP;
# distcheck tests the packaging, so it does not boot the lab again.
AM_DISTCHECK_CONFIGURE_FLAGS = --disable-lab-tests

check_DATA = tests/lab/shim.so
tests/lab/shim.so: tests/lab/shim.c
	$(AM_V_CC)$(MKDIR_P) tests/lab && $(CC) $(AM_CPPFLAGS) $(AM_CFLAGS) -O2 -shared -fPIC \
		-o $@ $(srcdir)/tests/lab/shim.c -ldl

# For tests/run.sh and tests/fuzz/run.sh.
.PHONY: fuzzer lint-flags
lint-flags:
	@echo -std=c11 -I$(abs_builddir) -I$(abs_srcdir)/src -D_GNU_SOURCE '-DPKGLIBEXECDIR=""' \
		$(LIBTRACEFS_CFLAGS) $(LIBNL_CFLAGS) $(MPI_CFLAGS)

fuzzer: libcmstress.a
	$(COMPILE) -fsanitize=fuzzer -o fuzz-$(FUZZER) $(srcdir)/tests/fuzz/fuzz.c \
		$(srcdir)/tests/fuzz/$(FUZZER).c $(LDADD)

clean-local:
	rm -rf scratch

CLEANFILES = cmstress-lab tests/lab/shim.so
EXTRA_DIST = .clang-format .clang-tidy src/README src/cli/completion.bash src/lab/cmstress-lab.in \
	tests/run.sh tests/tap.sh tests/bench tests/data tests/fuzz tests/lab/lib.sh tests/lab/shim.c \
	$(CLI_TESTS) $(ALL_LAB_TESTS) $(LONG_TESTS)
