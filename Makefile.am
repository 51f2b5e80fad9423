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
	src/base/alarms.c src/base/base.c src/base/histogram.c src/base/list.c src/base/memory.c \
	src/base/ranks.c src/base/spares.c src/base/text.c src/base/units.c \
	src/caller/caller.c src/caller/events.c src/caller/executor.c src/caller/id_qp.c \
	src/caller/invoke.c src/caller/journal.c src/caller/leftovers.c src/caller/library.c \
	src/caller/operands.c src/caller/perform.c src/caller/places.c src/caller/race.c \
	src/caller/record.c src/caller/round.c src/caller/standing.c src/caller/supervisor.c \
	src/caller/ucma.c src/caller/ucma_write.c src/caller/unanswered.c \
	src/calls/arguments.c src/calls/call.c src/calls/history.c src/calls/messages.c \
	src/calls/program.c \
	src/capture/analysis.c src/capture/clocks.c src/capture/dissect.c src/capture/flow.c \
	src/capture/flow_table.c src/capture/impossible.c src/capture/ladder.c \
	src/capture/outcome.c src/capture/reader.c src/capture/records.c src/capture/services.c \
	src/capture/sources.c src/capture/symptoms.c src/capture/totals.c \
	src/check/access.c src/check/all.c src/check/ceiling.c src/check/chosen_port.c \
	src/check/device.c src/check/host_check.c src/check/limits.c src/check/missing_path.c \
	src/check/missing_port.c src/check/options.c src/check/pair.c src/check/path.c \
	src/check/qp1.c src/check/route_advice.c src/check/routes.c src/check/sa_advice.c \
	src/cli/captures.c src/cli/clashes.c src/cli/help.c src/cli/lab_verdict.c \
	src/cli/options.c src/cli/parse.c src/cli/run.c src/cli/saved.c src/cli/saved_checks.c \
	src/cli/settings.c src/cli/timeouts.c src/cli/verify.c \
	src/client/child_run.c src/client/client.c src/client/controls.c src/client/dial.c \
	src/client/greet.c src/client/join.c src/client/peer.c src/client/phases.c \
	src/client/progress.c src/client/small_run.c \
	src/cm/cma_header.c src/cm/compose.c src/cm/fields.c src/cm/headers.c src/cm/machine.c \
	src/cm/machine_ids.c src/cm/machine_step.c src/cm/message.c src/cm/model.c \
	src/cm/model_lookup.c src/cm/observer.c src/cm/qp_attrs.c src/cm/sequence.c \
	src/cm/timers.c \
	src/cmd/doctor.c src/cmd/doctor_formats.c src/cmd/doctor_json.c src/cmd/doctor_report.c \
	src/cmd/probe.c src/cmd/search.c src/cmd/sweep.c src/cmd/watch.c src/cmd/watch_files.c \
	src/cmd/watch_host.c \
	src/cmd/mesh/gather.c src/cmd/mesh/mesh.c src/cmd/mesh/pattern.c \
	src/cmd/qualify/changes.c src/cmd/qualify/child.c src/cmd/qualify/file.c \
	src/cmd/qualify/formats.c src/cmd/qualify/html.c src/cmd/qualify/join.c \
	src/cmd/qualify/names.c src/cmd/qualify/part.c src/cmd/qualify/plan.c \
	src/cmd/qualify/run.c src/cmd/qualify/summary.c \
	src/conn/conn.c src/conn/conn_burst.c src/conn/conn_close.c src/conn/conn_data.c \
	src/conn/conn_open.c src/conn/conn_pool.c src/conn/payload.c src/conn/private_data.c \
	src/conn/record.c \
	src/control/batch.c src/control/control.c src/control/key.c src/control/key_transfer.c \
	src/control/wire.c src/control/wire_calls.c \
	src/end/end.c src/end/growth.c src/end/local_port.c src/end/network.c \
	src/end/path_challenge.c src/end/preflight.c src/end/worker.c src/end/worker_calls.c \
	src/end/worker_loop.c \
	src/engine/choose.c src/engine/default.c \
	src/engine/mad/calls.c src/engine/mad/capture.c src/engine/mad/copies.c \
	src/engine/mad/frame.c src/engine/mad/frame_parse.c src/engine/mad/icrc.c \
	src/engine/mad/link.c src/engine/mad/mad.c src/engine/mad/outbox.c src/engine/mad/peers.c \
	src/engine/mad/sa.c src/engine/mad/stay.c src/engine/mad/traffic.c src/engine/mad/udp.c \
	src/engine/mad/umad.c \
	src/engine/rdmacm/actions.c src/engine/rdmacm/agent.c src/engine/rdmacm/cq_pool.c \
	src/engine/rdmacm/datagram.c src/engine/rdmacm/device.c src/engine/rdmacm/events.c \
	src/engine/rdmacm/ip_header.c src/engine/rdmacm/messages.c src/engine/rdmacm/path.c \
	src/engine/rdmacm/qp.c src/engine/rdmacm/qp_read.c src/engine/rdmacm/rdmacm.c \
	src/engine/rdmacm/siw.c src/engine/rdmacm/timeout_probe.c \
	src/facts/facts.c src/facts/kernel_log.c src/facts/network.c \
	src/json/doc.c src/json/field.c src/json/field_json.c src/json/list_limit.c \
	src/judge/blockage.c src/judge/capture.c src/judge/capture_diagnosis.c src/judge/changes.c \
	src/judge/comparison.c src/judge/control_causes.c src/judge/diagnose.c src/judge/gate.c \
	src/judge/host_causes.c src/judge/judge.c src/judge/kernel_verdict.c src/judge/loss.c \
	src/judge/pairs.c src/judge/parts.c src/judge/path.c src/judge/ruled_out.c \
	src/judge/sweep.c src/judge/unjudged.c \
	src/observe/audit.c src/observe/counters.c src/observe/drops.c \
	src/observe/error_counters.c src/observe/firewall.c src/observe/kernel_memory.c \
	src/observe/kernel_reader.c src/observe/kernel_scan.c src/observe/kmsg.c \
	src/observe/live_host.c src/observe/mad_counts.c src/observe/net_changes.c \
	src/observe/netfilter.c src/observe/nldev.c src/observe/observation.c src/observe/qdiscs.c \
	src/observe/tap.c src/observe/trace_event.c src/observe/trace_matcher.c \
	src/observe/tracer.c \
	src/os/address.c src/os/async_call.c src/os/async_writer.c src/os/capture_file.c \
	src/os/cgroup.c src/os/child.c src/os/echo.c src/os/filename.c src/os/gids.c \
	src/os/host_lock.c src/os/ib_ports.c src/os/input.c src/os/interfaces.c src/os/loop.c \
	src/os/modules.c src/os/netlink.c src/os/port_owner.c src/os/process.c src/os/qpn_range.c \
	src/os/routing.c src/os/signals.c src/os/system.c src/os/wildcard.c \
	src/plan/fault.c src/plan/hosts.c src/plan/hosts_ansible.c src/plan/hosts_file.c \
	src/plan/hosts_plain.c src/plan/hosts_range.c src/plan/hosts_slurm.c src/plan/option.c \
	src/plan/pacer.c src/plan/plan.c src/plan/plan_options.c src/plan/rules.c src/plan/waits.c \
	src/report/amend.c src/report/capture_summary.c src/report/chart.c src/report/checklist.c \
	src/report/checklist_html.c src/report/checks.c src/report/compare.c \
	src/report/compare_rows.c src/report/compare_runs.c src/report/csv.c src/report/display.c \
	src/report/figures.c src/report/forecast.c src/report/health.c src/report/heat_map.c \
	src/report/html.c src/report/html_attempts.c src/report/html_findings.c \
	src/report/html_tables.c src/report/html_tested.c src/report/junit.c \
	src/report/kernel_quote.c src/report/ladder_svg.c src/report/ladder_text.c \
	src/report/leaks.c src/report/line_log.c src/report/live.c src/report/live_metrics.c \
	src/report/markup.c src/report/outputs.c src/report/page.c src/report/summary.c \
	src/report/sweep.c src/report/tables.c src/report/terms.c src/report/text.c \
	src/result/align.c src/result/attempt.c src/result/capture_facts.c \
	src/result/command_line.c src/result/conn_result.c src/result/controls.c \
	src/result/derive.c src/result/explain.c src/result/facts_fields.c src/result/fields.c \
	src/result/file.c src/result/identity.c src/result/kernel_log_fields.c src/result/ladder.c \
	src/result/legs.c src/result/lines.c src/result/lines_json.c src/result/losses.c \
	src/result/merge.c src/result/plan_codec.c src/result/ports.c src/result/progress.c \
	src/result/qp_check.c src/result/result.c src/result/series.c src/result/tally.c \
	src/result/timeline.c src/result/times.c \
	src/script/agent_request.c src/script/dry_run.c src/script/model_agent.c src/script/run.c \
	src/script/run_bytes.c src/script/run_deviation.c src/script/run_headers.c \
	src/script/run_history.c src/script/run_lag.c src/script/run_match.c \
	src/script/run_packets.c src/script/run_qp.c src/script/run_timing.c src/script/script.c \
	src/script/script_harm.c src/script/script_values.c \
	src/server/admission.c src/server/agent_proxy.c src/server/bare.c \
	src/server/caller_proxy.c src/server/limits.c src/server/listen.c src/server/log.c \
	src/server/opening.c src/server/run.c src/server/served.c src/server/validation.c \
	src/verify/call_runner.c src/verify/call_scenario.c src/verify/expect.c \
	src/verify/listing.c src/verify/load.c src/verify/log_watch.c src/verify/measure.c \
	src/verify/minimal_run.c src/verify/packet_scenario.c src/verify/path_probe.c \
	src/verify/plan_batch.c src/verify/plan_scenario.c src/verify/readings.c \
	src/verify/readings_json.c src/verify/saved.c src/verify/scenario.c \
	src/verify/script_runner.c src/verify/testbed.c src/verify/timer_judge.c \
	src/verify/timer_script.c src/verify/unreached.c src/verify/verdict.c \
	src/verify/verdict_checks.c src/verify/verdict_html.c src/verify/verdict_json.c \
	src/verify/verdict_junit.c src/verify/verdict_tap.c src/verify/verdict_text.c \
	src/verify/verify.c src/verify/walk.c \
	src/verify/explore/call_draft.c src/verify/explore/call_duels.c \
	src/verify/explore/call_flows.c src/verify/explore/call_rounds.c \
	src/verify/explore/call_shrink.c src/verify/explore/calls.c \
	src/verify/explore/conversation.c src/verify/explore/exploration.c \
	src/verify/explore/finding_file.c src/verify/explore/generator.c \
	src/verify/explore/packet_difference.c src/verify/explore/packet_report.c \
	src/verify/explore/packet_session.c src/verify/explore/packets.c \
	src/verify/explore/prediction.c src/verify/explore/row_counts.c \
	src/verify/explore/shrinker.c src/verify/explore/step_text.c \
	src/verify/explore/step_values.c src/verify/explore/symptom.c \
	src/verify/explore/transcript.c src/verify/explore/usual_step.c

# Every SUBJECT/NAME.cms is compiled in, and installed. A folder's time shows that a file has gone.
scenario_source = $(srcdir)/src/verify/scenarios
scenariosdir = $(examplesdir)/scenarios
nodist_libcmstress_a_SOURCES = built_in_files.c
built_in_files.c: src/verify/embed.sh $(scenario_source) \
		$(wildcard $(scenario_source)/* $(scenario_source)/*/*.cms)
	$(AM_V_GEN)$(SHELL) $(srcdir)/src/verify/embed.sh $(scenario_source) >$@.part && mv $@.part $@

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
cmstress_mesh_SOURCES = src/cmd/mesh/part.c src/cmd/mesh/part.h src/cmd/mesh/rank.c
cmstress_mesh_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
cmstress_mesh_LDADD = libcmstress.a $(MPI_LIBS) $(LIBSODIUM_LIBS) -lm
endif

# The lab. The copy in the build tree reads the source tree's files.
labdir = $(pkgdatadir)/lab
dist_lab_DATA = src/lab/compare.sh src/lab/coverage.awk src/lab/coverage.sh src/lab/debian.sh \
	src/lab/debug.config src/lab/debug.sh src/lab/disturb.sh src/lab/disturbances.sh \
	src/lab/eth0.sh src/lab/follow.sh src/lab/guest.sh src/lab/ib.sh src/lab/init src/lab/job.sh \
	src/lab/kernel.config src/lab/kernel.sh src/lab/lcov.awk src/lab/matrix.sh src/lab/options.sh \
	src/lab/patch.awk src/lab/qemu.sh src/lab/results.sh src/lab/stuck.sh
dist_lab_SCRIPTS = src/lab/lab-disturb src/lab/lab-engine src/lab/lab-qualify \
	src/lab/lab-rsh src/lab/lab-subnet src/lab/lab-teardown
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
src/cmd/mesh/mesh.$(OBJEXT): Makefile

dist_man_MANS = man/cmstress.1 man/cmstress-doctor.1 man/cmstress-lab.1 man/cmstress-mesh.1 \
	man/cmstress-report.1 man/cmstress-sweep.1 man/cmstress-verify.1 man/cmstress-watch.1 \
	man/cmstress.5 man/cmstress-calls.5 man/cmstress-scenario.5 man/cmstress.7 \
	man/cmstress-guide.7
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
	$(srcdir)/src/packaging/build.sh $@ $(VERSION)

# Tests. Those of the lab come last, since they take minutes.
if HAVE_CMOCKA
UNIT_TESTS = tests/unit/test_calls tests/unit/test_capture tests/unit/test_hosts \
	tests/unit/test_conn tests/unit/test_dial tests/unit/test_kernel_memory \
	tests/unit/test_ladder tests/unit/test_machine tests/unit/test_mad tests/unit/test_model \
	tests/unit/test_property tests/unit/test_records tests/unit/test_script_run \
	tests/unit/test_values tests/unit/test_wire tests/unit/test_batch tests/unit/test_kernel_log \
	tests/unit/test_causes tests/unit/test_checks tests/unit/test_expect tests/unit/test_explore_packets
check_LIBRARIES = tests/unit/libsim.a
endif
check_PROGRAMS = $(UNIT_TESTS) tests/scripted/cmstress tests/scripted/send-mads \
	tests/lab/forge-req tests/lab/late-peer tests/cli/make-capture
CAPTURE_SCRIPT = tests/cli/capture_script.c tests/cli/capture_script.h
tests_cli_make_capture_SOURCES = tests/cli/make_capture.c $(CAPTURE_SCRIPT)
tests_lab_forge_req_SOURCES = tests/lab/forge_req.c
tests_lab_late_peer_SOURCES = tests/lab/late_peer.c
tests_scripted_send_mads_SOURCES = tests/scripted/send_mads.c
# The whole program, with a scripted engine linked ahead of the library's.
tests_scripted_cmstress_SOURCES = $(cmstress_SOURCES) tests/scripted/engine.c \
	tests/scripted/kmsg.c tests/scripted/mock_kernel.c tests/scripted/names.c \
	tests/scripted/post.c tests/scripted/post.h
tests_scripted_cmstress_LDFLAGS = -Wl,--wrap=getaddrinfo,--wrap=agent_serve
tests_unit_libsim_a_SOURCES = tests/unit/sim.c tests/unit/sim.h tests/unit/unit.h
UNIT_LIBS = tests/unit/libsim.a $(LDADD) $(CMOCKA_LIBS)
tests_unit_test_calls_LDADD = $(UNIT_LIBS)
tests_unit_test_capture_SOURCES = tests/unit/test_capture.c $(CAPTURE_SCRIPT)
tests_unit_test_capture_LDADD = $(UNIT_LIBS)
tests_unit_test_checks_LDADD = $(UNIT_LIBS)
tests_unit_test_conn_LDADD = $(UNIT_LIBS)
tests_unit_test_dial_LDADD = $(UNIT_LIBS)
tests_unit_test_hosts_LDADD = $(UNIT_LIBS)
tests_unit_test_kernel_memory_LDADD = $(UNIT_LIBS)
tests_unit_test_ladder_LDADD = $(UNIT_LIBS)
tests_unit_test_machine_LDADD = $(UNIT_LIBS)
tests_unit_test_mad_LDADD = $(UNIT_LIBS)
tests_unit_test_explore_packets_LDADD = $(UNIT_LIBS)
tests_unit_test_model_LDADD = $(UNIT_LIBS)
tests_unit_test_property_LDADD = $(UNIT_LIBS)
tests_unit_test_records_LDADD = $(UNIT_LIBS)
tests_unit_test_script_run_LDADD = $(UNIT_LIBS)
tests_unit_test_values_LDADD = $(UNIT_LIBS)
tests_unit_test_wire_LDADD = $(UNIT_LIBS)
tests_unit_test_batch_LDADD = $(UNIT_LIBS)
tests_unit_test_causes_LDADD = $(UNIT_LIBS)
tests_unit_test_expect_LDADD = $(UNIT_LIBS)
tests_unit_test_kernel_log_LDADD = $(UNIT_LIBS)

CLI_TESTS = tests/cli/browser.test tests/cli/compare.test tests/cli/layout.test \
	tests/cli/results.test tests/cli/server.test tests/cli/scenarios.test \
	tests/cli/usage.test tests/cli/release.test tests/cli/files.test tests/cli/merge.test \
	tests/cli/lab-coverage.test tests/cli/captures.test tests/cli/hosts.test \
	tests/cli/lab-verdict.test tests/cli/portable.test tests/cli/harness.test \
	tests/cli/checks.test tests/cli/page.test
SCRIPTED_TESTS = tests/scripted/runs.test tests/scripted/survive.test tests/scripted/rogues.test \
	tests/scripted/outputs.test tests/scripted/verify.test tests/scripted/own-cm.test \
	tests/scripted/watch.test tests/scripted/key.test tests/scripted/capture.test \
	tests/scripted/full-disk.test tests/scripted/strangers.test \
	tests/scripted/kernel-log.test tests/scripted/limits.test tests/scripted/packets.test \
	tests/scripted/explore.test tests/scripted/qualify.test tests/scripted/page.test
# These cannot run under a sanitizer.
PLAIN_SCRIPTED_TESTS = tests/scripted/batches.test \
	tests/scripted/memory.test tests/scripted/mesh.test \
	tests/scripted/ibsim.test
ALL_LAB_TESTS = tests/lab/verify.test tests/lab/guests.test tests/lab/lab.test \
	tests/lab/kernels.test
if WITH_LAB_TESTS
LAB_TESTS = $(ALL_LAB_TESTS)
endif
# tests/run.sh --full adds these. Each needs a row in tests/full-parts.
LONG_TESTS = tests/cli/cross.test tests/lab/install.test tests/lab/packages.test \
	tests/lab/real-faults.test \
	tests/lab/manual.test tests/lab/seeded.test tests/lab/old-rdma-core.test \
	tests/lab/debug.test
HOST_TESTS = $(UNIT_TESTS) $(CLI_TESTS) $(SCRIPTED_TESTS) $(PLAIN_SCRIPTED_TESTS)
TESTS = $(HOST_TESTS) $(LAB_TESTS)
# For tests/run.sh --quick, which runs several at once, so the longest come first. The others take
# too long, or need a browser, a download or the project's history.
QUICK_TESTS = tests/scripted/own-cm.test tests/scripted/survive.test tests/scripted/runs.test \
	tests/scripted/limits.test tests/scripted/outputs.test tests/scripted/rogues.test \
	tests/scripted/key.test tests/scripted/capture.test tests/scripted/verify.test \
	tests/scripted/kernel-log.test tests/scripted/full-disk.test \
	$(filter-out %/browser.test %/release.test,$(CLI_TESTS)) $(UNIT_TESTS)

LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_DRIVER = $(LOG_DRIVER)
LOG_COMPILER = $(srcdir)/tests/supervise.sh
TEST_LOG_COMPILER = $(LOG_COMPILER)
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
EXTRA_DIST = $(wildcard $(srcdir)/src/*/*.h $(srcdir)/src/*/*/*.h) \
	.clang-format .clang-tidy src/README src/control/README \
	src/cli/completion.bash src/lab/cmstress-lab.in \
	src/verify/embed.sh src/verify/scenarios src/packaging \
	tests/run.sh tests/tap.sh tests/bench tests/data tests/fuzz tests/lab/lib.sh tests/lab/shim.c \
	tests/coverage.sh tests/manual.sh tests/promtool.sh tests/release.sh tests/lab/parts tests/lab/record.sh \
	tests/lab/trouble tests/lab/timeout22 tests/lab/kernel-faults tests/seeded \
	tests/full-parts tests/supervise.sh tests/lab/pin.sh \
	tests/runs.sh tests/scripted/lib.sh tests/scripted/ibsim.c tests/scripted/alerts.yml \
	$(CLI_TESTS) $(SCRIPTED_TESTS) $(PLAIN_SCRIPTED_TESTS) \
	$(ALL_LAB_TESTS) $(LONG_TESTS)
