# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(RDMA_CFLAGS) $(JANSSON_CFLAGS) $(LIBTRACEFS_CFLAGS) $(LIBNFTABLES_CFLAGS) $(LIBNL_CFLAGS) \
	$(ZLIB_CFLAGS) $(LIBIBUMAD_CFLAGS) $(LIBPCAP_CFLAGS) $(LIBSODIUM_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
ARFLAGS = cr
LDADD = libcmstress.a $(RDMA_LIBS) $(JANSSON_LIBS) $(LIBTRACEFS_LIBS) $(LIBNFTABLES_LIBS) \
	$(LIBNL_LIBS) $(ZLIB_LIBS) $(LIBIBUMAD_LIBS) $(LIBPCAP_LIBS) $(LIBSODIUM_LIBS) -lev -lm

noinst_LIBRARIES = libcmstress.a
libcmstress_a_SOURCES = \
	src/base/alarms.c src/base/alarms.h src/base/base.c src/base/base.h src/base/histogram.c \
	src/base/histogram.h src/base/list.c src/base/list.h src/base/ranks.c src/base/ranks.h \
	src/base/text.c src/base/text.h src/base/units.c src/base/units.h \
	src/cm/compose.c src/cm/compose.h src/cm/machine.h src/cm/machine_ids.c \
	src/cm/machine_receive.c src/cm/machine_send.c src/cm/machine_steps.h src/cm/message.c \
	src/cm/message.h src/cm/timers.c src/cm/timers.h \
	src/plan/fault.c src/plan/fault.h src/plan/hosts.c src/plan/hosts.h src/plan/hosts_file.c \
	src/plan/option.c src/plan/option.h src/plan/pacer.c src/plan/pacer.h src/plan/plan.c \
	src/plan/plan.h src/plan/plan_options.c src/plan/waits.c src/plan/waits.h \
	src/conn/call.c src/conn/call.h src/conn/conn.c src/conn/conn.h src/conn/conn_close.c \
	src/conn/conn_data.c src/conn/conn_open.c src/conn/conn_steps.h src/conn/event.h \
	src/conn/lane.c src/conn/lane.h src/conn/payload.c src/conn/payload.h \
	src/conn/private_data.c src/conn/private_data.h src/conn/record.c src/conn/record.h \
	src/host/address.c src/host/address.h src/host/audit.c src/host/audit.h \
	src/host/capture_file.c src/host/capture_file.h src/host/ceiling.c src/host/ceiling.h \
	src/host/cgroup.c src/host/cgroup.h src/host/child.c src/host/child.h src/host/counters.c \
	src/host/counters.h src/host/drops.c src/host/drops.h src/host/errand.c src/host/errand.h \
	src/host/facts.c src/host/facts.h src/host/filename.c src/host/filename.h src/host/gids.c \
	src/host/gids.h src/host/host_lock.c src/host/host_lock.h src/host/kernel_log.c \
	src/host/kernel_log.h src/host/kernel_memory.c src/host/kernel_memory.h \
	src/host/kernel_reader.c src/host/kernel_scan.c src/host/kernel_scan.h src/host/kmsg.c \
	src/host/kmsg.h src/host/ib_ports.c src/host/ib_ports.h src/host/interfaces.c \
	src/host/interfaces.h src/host/modules.c src/host/modules.h src/host/sa_advice.c \
	src/host/sa_advice.h src/host/ledger.c src/host/ledger.h src/host/netfilter.c \
	src/host/netfilter.h src/host/port_owner.c src/host/port_owner.h src/host/qpn_range.c \
	src/host/qpn_range.h src/host/signals.c src/host/signals.h src/host/spool.c \
	src/host/spool.h src/host/system.c src/host/system.h src/host/trace_event.c \
	src/host/trace_event.h src/host/tracer.c src/host/tracer.h src/host/tracker.c \
	src/host/tracker.h src/host/trouble.c src/host/trouble.h src/host/trouble_access.c \
	src/host/trouble_limits.c src/host/trouble_pair.c src/host/trouble_ports.c \
	src/host/trouble_routes.c \
	src/engine/choose.c src/engine/default.c src/engine/engine.h \
	src/engine/rdmacm/actions.c src/engine/rdmacm/cq_pool.c src/engine/rdmacm/cq_pool.h \
	src/engine/rdmacm/device.c src/engine/rdmacm/events.c src/engine/rdmacm/messages.c \
	src/engine/rdmacm/parts.h src/engine/rdmacm/path.c src/engine/rdmacm/puppet.c \
	src/engine/rdmacm/puppet.h src/engine/rdmacm/qp.c src/engine/rdmacm/rdmacm.c \
	src/engine/rdmacm/rdmacm.h src/engine/rdmacm/siw.c src/engine/rdmacm/ip_header.c \
	src/engine/rdmacm/timeout_probe.c src/engine/rdmacm/timeout_probe.h \
	src/engine/mad/calls.c src/engine/mad/capture.c src/engine/mad/capture.h \
	src/engine/mad/copies.c src/engine/mad/frame.c src/engine/mad/frame.h \
	src/engine/mad/icrc.c src/engine/mad/link.c src/engine/mad/link.h src/engine/mad/mad.c \
	src/engine/mad/mad.h src/engine/mad/parts.h src/engine/mad/peers.c src/engine/mad/peers.h \
	src/engine/mad/sa.c src/engine/mad/sa.h src/engine/mad/stay.c src/engine/mad/traffic.c \
	src/engine/mad/udp.c src/engine/mad/umad.c \
	src/result/align.c src/result/align.h src/result/attempt.c src/result/attempt.h \
	src/result/blockage.c src/result/blockage.h src/result/comparison.c \
	src/result/comparison.h src/result/derive.c src/result/diagnose.c src/result/doc.c \
	src/result/doc.h src/result/explain.c src/result/explain.h src/result/facts_fields.c \
	src/result/facts_fields.h src/result/field.c src/result/field.h src/result/field_json.c \
	src/result/fields.c src/result/file.c src/result/gate.c src/result/gate.h \
	src/result/identity.c src/result/identity.h src/result/judge.c src/result/judge.h \
	src/result/kernel_log_fields.c src/result/kernel_verdict.c src/result/kernel_verdict.h \
	src/result/ladder.c src/result/ladder.h src/result/legs.c src/result/legs.h \
	src/result/list_limit.c src/result/list_limit.h src/result/loss.c src/result/loss.h \
	src/result/merge.c src/result/pairs.c src/result/parts.c src/result/parts.h \
	src/result/path.c src/result/path.h src/result/plan_codec.c src/result/plan_codec.h \
	src/result/ports.c src/result/progress.c src/result/progress.h src/result/result.c \
	src/result/result.h src/result/row.c src/result/row.h src/result/series.c \
	src/result/series.h src/result/sweep.c src/result/sweep.h src/result/tally.c \
	src/result/tally.h src/result/timeline.c src/result/times.c src/result/times.h \
	src/result/unjudged.c \
	src/control/control.c src/control/control.h src/control/key.c src/control/key.h \
	src/control/wire.c src/control/wire.h src/control/wire_record.c \
	src/end/checks.c src/end/checks.h src/end/end.c src/end/end.h src/end/growth.c \
	src/end/growth.h src/end/locate.c src/end/locate.h src/end/path_challenge.c \
	src/end/path_challenge.h src/end/survey.c src/end/survey.h src/end/worker.c \
	src/end/worker.h src/end/worker_calls.c src/end/worker_loop.c \
	src/report/amend.c src/report/amend.h src/report/chart.c src/report/chart.h \
	src/report/compare.c src/report/compare.h src/report/compare_rows.c \
	src/report/compare_runs.c src/report/csv.c src/report/csv.h src/report/display.c \
	src/report/display.h src/report/figures.c src/report/figures.h src/report/forecast.c \
	src/report/health.c src/report/health.h src/report/heat_map.c src/report/html.c \
	src/report/junit.c src/report/kernel_quote.c src/report/kernel_quote.h \
	src/report/ladder.h src/report/ladder_svg.c src/report/ladder_text.c src/report/leaks.c \
	src/report/leaks.h src/report/line_log.c src/report/line_log.h src/report/markup.c \
	src/report/markup.h src/report/outputs.c src/report/outputs.h src/report/page.c \
	src/report/page.h src/report/report.h src/report/summary.c src/report/sweep.c \
	src/report/sweep.h src/report/tables.c src/report/tables.h src/report/text.c \
	src/server/bare.c src/server/limits.c src/server/limits.h src/server/listen.c \
	src/server/log.c src/server/opening.c src/server/relay.c src/server/relay.h \
	src/server/run.c src/server/served.c src/server/served.h src/server/server.h \
	src/server/validation.c src/server/validation.h \
	src/client/client.c src/client/client.h src/client/dial.c src/client/dial.h \
	src/client/greet.c src/client/join.c src/client/peer.c src/client/peer.h \
	src/client/phases.c src/client/progress.c src/client/session.h \
	src/talk/script.c src/talk/script.h src/talk/script_harm.c src/talk/script_values.c \
	src/talk/talk.c src/talk/talk.h src/talk/talk_deviation.c src/talk/talk_lag.c \
	src/talk/talk_match.c src/talk/talk_packets.c src/talk/talk_steps.h \
	src/talk/talk_timing.c \
	src/suite/built_in.h src/suite/checkup.c src/suite/checkup.h src/suite/checkup_formats.c \
	src/suite/doctor.c src/suite/expect.c src/suite/expect.h src/suite/formats.h \
	src/suite/listing.c src/suite/load.c src/suite/load.h src/suite/log_watch.c \
	src/suite/log_watch.h src/suite/measure.c src/suite/measure.h src/suite/packet_scenario.c \
	src/suite/packet_scenario.h src/suite/path_probe.c src/suite/path_probe.h \
	src/suite/plan_batch.c src/suite/plan_scenario.c src/suite/plan_scenario.h \
	src/suite/probe.c src/suite/probe.h src/suite/readings.c src/suite/readings.h \
	src/suite/scenario.c src/suite/scenario.h src/suite/search.c src/suite/search.h \
	src/suite/stage.c src/suite/stage.h src/suite/suite.h src/suite/sweep.c \
	src/suite/testbed.c src/suite/testbed.h src/suite/trial.c src/suite/trial.h \
	src/suite/trifle.c src/suite/trifle.h \
	src/suite/verdict.c src/suite/verdict.h src/suite/verdict_html.c src/suite/verdict_json.c \
	src/suite/verdict_junit.c src/suite/verdict_tap.c src/suite/verdict_text.c \
	src/suite/verify.c src/suite/walk.c src/suite/walk.h src/suite/watch.c \
	src/suite/watch_files.c src/suite/watch_files.h \
	src/mesh/gather.c src/mesh/lines.h src/mesh/mesh.c src/mesh/mesh.h src/mesh/pattern.c \
	src/mesh/pattern.h \
	src/cli/clashes.c src/cli/clashes.h src/cli/commands.h src/cli/lab_verdict.c \
	src/cli/options.c src/cli/run.c src/cli/saved.c src/cli/settings.c src/cli/settings.h \
	src/cli/timeouts.c

# Every SUBJECT/NAME.cms is compiled in, and installed. A folder's time shows that a file has gone.
scenario_source = $(srcdir)/src/suite/scenarios
scenariosdir = $(examplesdir)/scenarios
nodist_libcmstress_a_SOURCES = built_in_files.c
built_in_files.c: src/suite/embed.sh $(scenario_source) \
		$(wildcard $(scenario_source)/* $(scenario_source)/*/*.cms)
	$(AM_V_GEN)$(SHELL) $(srcdir)/src/suite/embed.sh $(scenario_source) >$@.part && mv $@.part $@

scenario_files = $(patsubst $(scenario_source)/%,%,$(wildcard $(scenario_source)/*/*.cms))
install-data-hook:
	$(MKDIR_P) $(foreach subject,$(sort $(dir $(scenario_files))),'$(DESTDIR)$(scenariosdir)/$(subject)')
	for file in $(scenario_files); do \
		$(INSTALL_DATA) $(scenario_source)/$$file '$(DESTDIR)$(scenariosdir)'/$$file || exit; \
	done

uninstall-hook:
	for file in $(scenario_files); do rm -f '$(DESTDIR)$(scenariosdir)'/$$file; done

bin_PROGRAMS = cmstress
cmstress_SOURCES = src/cli/main.c

if HAVE_MPI
pkglibexec_PROGRAMS = cmstress-mesh
cmstress_mesh_SOURCES = src/mesh/part.c src/mesh/part.h src/mesh/rank.c
cmstress_mesh_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
cmstress_mesh_LDADD = libcmstress.a $(MPI_LIBS) $(LIBSODIUM_LIBS) -lm
endif

# The lab. The copy in the build tree reads the source tree's files.
labdir = $(pkgdatadir)/lab
dist_lab_DATA = src/lab/compare.sh src/lab/debian.sh src/lab/guest.sh src/lab/job.sh \
	src/lab/kernel.sh src/lab/matrix.sh src/lab/options.sh src/lab/qemu.sh src/lab/results.sh \
	src/lab/ib.sh src/lab/init
dist_lab_SCRIPTS = src/lab/lab-engine src/lab/lab-rsh src/lab/lab-subnet
labibdir = $(labdir)/ib
dist_labib_DATA = src/lab/ib/Kbuild src/lab/ib/agent.c src/lab/ib/device.c src/lab/ib/edit.awk \
	src/lab/ib/edits src/lab/ib/hca.h src/lab/ib/link.c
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
src/mesh/mesh.$(OBJEXT): Makefile

dist_man_MANS = man/cmstress.1 man/cmstress-doctor.1 man/cmstress-lab.1 man/cmstress-mesh.1 \
	man/cmstress-report.1 man/cmstress-sweep.1 man/cmstress-verify.1 man/cmstress-watch.1 \
	man/cmstress.5 man/cmstress-scenario.5 man/cmstress.7
dist_doc_DATA = README COPYING

completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $(srcdir)/src/cli/completion.bash '$(DESTDIR)$(completiondir)/cmstress'
	ln -sf cmstress '$(DESTDIR)$(completiondir)/cmstress-lab'

examplesdir = $(docdir)/examples
dist_examples_SCRIPTS = \
	examples/bisect.sh examples/ci-gate.sh examples/drep-loss.sh \
	examples/nvme-stress.sh examples/nvme-target.sh examples/one-host.sh examples/own-kernel.sh \
	examples/packages.sh examples/quickstart.sh examples/scale.sh examples/soak.sh \
	examples/timewait.sh
dist_examples_DATA = examples/cmstress-alerts.yml examples/cmstress-watch.service \
	examples/cmstress.service examples/kernel.config

.PHONY: deb rpm
deb rpm: dist
	$(srcdir)/examples/packaging/build.sh $@ $(VERSION)

# Tests. Those of the lab come last, since they take minutes.
if HAVE_CMOCKA
UNIT_TESTS = tests/unit/test_conn tests/unit/test_dial tests/unit/test_kernel_memory \
	tests/unit/test_ladder tests/unit/test_machine tests/unit/test_mad \
	tests/unit/test_property tests/unit/test_records tests/unit/test_talk \
	tests/unit/test_values tests/unit/test_wire tests/unit/test_kernel_log \
	tests/unit/test_expect
check_LIBRARIES = tests/unit/libsim.a
endif
check_PROGRAMS = $(UNIT_TESTS) tests/scripted/cmstress tests/scripted/send-mads \
	tests/lab/forge-req
tests_lab_forge_req_SOURCES = tests/lab/forge_req.c
tests_scripted_send_mads_SOURCES = tests/scripted/send_mads.c
# The whole program, with a scripted engine linked ahead of the library's.
tests_scripted_cmstress_SOURCES = $(cmstress_SOURCES) tests/scripted/engine.c \
	tests/scripted/kmsg.c tests/scripted/mock_kernel.c tests/scripted/names.c \
	tests/scripted/post.c tests/scripted/post.h
tests_scripted_cmstress_LDFLAGS = -Wl,--wrap=getaddrinfo,--wrap=puppet_serve
tests_unit_libsim_a_SOURCES = tests/unit/sim.c tests/unit/sim.h tests/unit/unit.h
UNIT_LIBS = tests/unit/libsim.a $(LDADD) $(CMOCKA_LIBS)
tests_unit_test_conn_LDADD = $(UNIT_LIBS)
tests_unit_test_dial_LDADD = $(UNIT_LIBS)
tests_unit_test_kernel_memory_LDADD = $(UNIT_LIBS)
tests_unit_test_ladder_LDADD = $(UNIT_LIBS)
tests_unit_test_machine_LDADD = $(UNIT_LIBS)
tests_unit_test_mad_LDADD = $(UNIT_LIBS)
tests_unit_test_property_LDADD = $(UNIT_LIBS)
tests_unit_test_records_LDADD = $(UNIT_LIBS)
tests_unit_test_talk_LDADD = $(UNIT_LIBS)
tests_unit_test_values_LDADD = $(UNIT_LIBS)
tests_unit_test_wire_LDADD = $(UNIT_LIBS)
tests_unit_test_expect_LDADD = $(UNIT_LIBS)
tests_unit_test_kernel_log_LDADD = $(UNIT_LIBS)

CLI_TESTS = tests/cli/browser.test tests/cli/compare.test tests/cli/layout.test \
	tests/cli/results.test tests/cli/server.test tests/cli/scenarios.test \
	tests/cli/usage.test tests/cli/release.test tests/cli/files.test tests/cli/merge.test \
	tests/cli/lab-verdict.test tests/cli/portable.test
SCRIPTED_TESTS = tests/scripted/runs.test tests/scripted/survive.test tests/scripted/rogues.test \
	tests/scripted/outputs.test tests/scripted/verify.test tests/scripted/own-cm.test \
	tests/scripted/watch.test tests/scripted/key.test tests/scripted/capture.test \
	tests/scripted/full-disk.test tests/scripted/strangers.test \
	tests/scripted/kernel-log.test tests/scripted/limits.test tests/scripted/packets.test
# These cannot run under a sanitizer.
PLAIN_SCRIPTED_TESTS = tests/scripted/memory.test tests/scripted/mesh.test \
	tests/scripted/ibsim.test
ALL_LAB_TESTS = tests/lab/verify.test tests/lab/guests.test tests/lab/lab.test \
	tests/lab/kernels.test
if WITH_LAB_TESTS
LAB_TESTS = $(ALL_LAB_TESTS)
endif
# tests/run.sh --full adds these.
LONG_TESTS = tests/cli/cross.test tests/lab/install.test tests/lab/packages.test \
	tests/lab/manual.test tests/lab/seeded.test tests/lab/old-rdma-core.test
HOST_TESTS = $(UNIT_TESTS) $(CLI_TESTS) $(SCRIPTED_TESTS) $(PLAIN_SCRIPTED_TESTS)
TESTS = $(HOST_TESTS) $(LAB_TESTS)

LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export SOURCE_DIR='$(abs_srcdir)' BUILD_DIR='$(abs_builddir)' \
	CMOCKA_MESSAGE_OUTPUT=TAP;
# distcheck tests the packaging, so it does not boot the lab again.
AM_DISTCHECK_CONFIGURE_FLAGS = --disable-lab-tests

check_DATA = tests/lab/shim.so tests/scripted/cmstress-mesh
tests/scripted/cmstress-mesh:
	$(AM_V_GEN)$(MKDIR_P) tests/scripted && ln -sf ../../cmstress-mesh $@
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
	rm -rf scratch release

CLEANFILES = built_in_files.c cmstress-lab $(check_DATA)
EXTRA_DIST = .clang-format .clang-tidy src/README src/control/README \
	src/cli/completion.bash src/lab/cmstress-lab.in \
	src/suite/embed.sh src/suite/scenarios examples/packaging \
	tests/run.sh tests/tap.sh tests/bench tests/data tests/fuzz tests/lab/lib.sh tests/lab/shim.c \
	tests/coverage.sh tests/manual.sh tests/promtool.sh tests/release.sh tests/lab/parts \
	tests/lab/trouble tests/lab/timeout22 tests/seeded \
	tests/runs.sh tests/scripted/lib.sh tests/scripted/ibsim.c tests/scripted/alerts.yml \
	$(CLI_TESTS) $(SCRIPTED_TESTS) $(PLAIN_SCRIPTED_TESTS) \
	$(ALL_LAB_TESTS) $(LONG_TESTS)
