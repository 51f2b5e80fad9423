// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "server/admission.h"

#include <sys/socket.h>

#include "base/memory.h"
#include "cm/compose.h"
#include "os/system.h"

#define HELLO_PATIENCE (30 * SECOND)
#define PROOF_PATIENCE (5 * SECOND)
#define SPARE_BYTES (4 << 20)

static void turn_away(struct waiting *waiting, const struct message *answer)
{
	const struct admission *admission = waiting->control.owner;
	char unread[4096];

	server_log(admission->settings, "%s: refused: %s", waiting->name.text, answer->error.text);
	control_send(&waiting->control, answer);
	/* Unread bytes would turn the close into a reset, which could lose the answer. */
	recv(waiting->control.fd, unread, sizeof(unread), MSG_DONTWAIT);
	control_close(&waiting->control);
}

/* Refuses the plan. The client reports a missing feature or a limit, which verify skips. */
static void refuse(struct waiting *waiting, const struct error *err)
{
	turn_away(waiting, &(struct message){ .type = MESSAGE_ERROR, .error = *err });
}

/* Refuses the client itself, whatever its plan. */
static void deny(struct waiting *waiting, const char *why)
{
	struct message answer = { .type = MESSAGE_ERROR, .denied = true };

	error_set(&answer.error, STATUS_CANNOT_RUN, "%s", why);
	turn_away(waiting, &answer);
}

static int fit_to_engine(struct hello *hello, enum engine_kind engine, struct error *err)
{
	hello->plan.engine = engine;
	if (!plan_has_userspace_cm(&hello->plan))
		return 0;
	if (hello->wants_agent)
		return error_set(err, STATUS_CANNOT_RUN,
				 "this server uses the userspace CM (--engine udp or umad), so it "
				 "has no kernel CM to test");
	if (hello->messages_optional)
		hello->plan.messages = 0;
	return 0;
}

static int fit_to_partition(struct plan *plan, uint64_t pkey, struct error *err)
{
	if (!pkey)
		return 0;
	if (plan->pkey != UNSET && !cm_same_partition(plan->pkey, pkey))
		return error_set(err, STATUS_CANNOT_RUN,
				 "the client's --pkey %#06x is outside the server's --pkey %#06x",
				 (unsigned int)plan->pkey, (unsigned int)pkey);
	plan->pkey = pkey;
	return 0;
}

static int check_consent(const struct hello *hello, const struct server_settings *settings,
			 struct error *err)
{
	if (hello->explores && !settings->allow_explore)
		return error_set(err, STATUS_CANNOT_RUN,
				 "exploring can crash a faulty kernel, so this server takes part "
				 "only if it was started with --allow-explore");
	return 0;
}

static void on_hello(struct control *control, const struct message *message)
{
	struct waiting *waiting = (struct waiting *)(void *)control;
	struct admission *admission = control->owner;
	struct hello hello = message->hello;
	struct error err;

	if (message->other_protocol)
		deny(waiting, message->error.text);
	else if (message->type == MESSAGE_KNOCK && !admission->settings->key.is_set)
		deny(waiting, "the server has no key, and is open to anyone. Start it with "
			      "--key-file, or leave --key-file out at the client");
	else if (wire_expect(message, MESSAGE_HELLO, &err) ||
		 check_consent(&hello, admission->settings, &err) ||
		 fit_to_engine(&hello, (enum engine_kind)admission->settings->engine, &err) ||
		 fit_to_partition(&hello.plan, admission->settings->pkey, &err) ||
		 admission->start_run(admission->owner, control->fd, &hello, &err))
		refuse(waiting, &err);
	else
		control_close(control);
}

/* The time counts from now, so that a stall of this process is not held against the client. */
static void allow_time(struct waiting *waiting, uint64_t patience_ns)
{
	const struct admission *admission = waiting->control.owner;

	waiting->control.heard_ns = system_now_ns();
	waiting->control.silence_ns =
		min_u64(admission->settings->max_idle_ns,
			max_u64(admission->settings->least_patience_ns, patience_ns));
}

static void await_hello(struct waiting *waiting)
{
	waiting->control.message = on_hello;
	waiting->control.delivers_long_lines = false;
	allow_time(waiting, HELLO_PATIENCE);
}

/* The listener must outlive any crowd of clients, so it keeps room to parse their lines too. */
static void await_hello_if_room(struct waiting *waiting, const struct server_settings *settings)
{
	if (!memory_has_room(2 * settings->max_line + SPARE_BYTES)) {
		deny(waiting, "out of memory");
		return;
	}
	control_widen(&waiting->control, settings->max_line);
	await_hello(waiting);
}

/* Each connection gets one new challenge, and one try at answering it. */
static void on_key_exchange(struct control *control, const struct message *message)
{
	struct waiting *waiting = (struct waiting *)(void *)control;
	const struct server_settings *settings = ((struct admission *)control->owner)->settings;

	if (message->other_protocol) {
		deny(waiting, message->error.text);
	} else if (message->type == MESSAGE_KNOCK && !waiting->challenge.text[0]) {
		waiting->challenge = key_challenge();
		control_send(control, &(struct message){ .type = MESSAGE_CHALLENGE,
							 .challenge = waiting->challenge });
		allow_time(waiting, PROOF_PATIENCE);
	} else if (message->type != MESSAGE_PROOF || !waiting->challenge.text[0]) {
		deny(waiting, "the server serves only clients that have its key: give --key-file");
	} else if (!key_is_proved(&settings->key, &waiting->challenge, &message->proof)) {
		deny(waiting, "the client's key does not match the server's");
	} else {
		await_hello_if_room(waiting, settings);
	}
}

static void on_silent(struct control *control)
{
	struct message answer = { .type = MESSAGE_ERROR, .denied = true };

	error_set(&answer.error, STATUS_CANNOT_RUN,
		  "the client's %s did not come within %s; is its host or the network overloaded?",
		  control->message == on_hello ? "plan" : "proof of the key",
		  units_ns(control->silence_ns).text);
	control_send(control, &answer);
}

static void on_lost(struct control *control, const char *why)
{
	const struct admission *admission = control->owner;

	server_log(admission->settings, "%s: the client did not ask for a run: %s",
		   ((struct waiting *)(void *)control)->name.text, why);
}

static struct waiting *make_room(struct admission *admission)
{
	struct waiting *oldest = NULL;

	for (struct waiting *at = admission->waiting; at < admission->waiting + MOST_WAITING;
	     at++) {
		if (!at->control.open)
			return at;
		if (!oldest || at->control.opened_ns < oldest->control.opened_ns)
			oldest = at;
	}
	control_close(&oldest->control);
	return oldest;
}

static bool is_allowed(const struct allowed *allowed, const union address *address)
{
	for (size_t i = 0; i < allowed->count; i++)
		if (subnet_holds(&allowed->list[i], address))
			return true;
	return !allowed->count;
}

void admission_add(struct admission *admission, int fd, const union address *client)
{
	const struct server_settings *settings = admission->settings;
	struct waiting *waiting = make_room(admission);

	waiting->name = address_text(client, true);
	waiting->challenge.text[0] = '\0';
	control_open(&waiting->control, admission->loop, fd, KEY_LINE_BYTES, on_key_exchange,
		     on_lost, admission);
	waiting->control.wants_message = waiting->control.delivers_long_lines = true;
	waiting->control.silent = on_silent;
	allow_time(waiting, PROOF_PATIENCE);
	if (!is_allowed(&settings->allowed, client))
		deny(waiting,
		     words_format("%s is not in the server's --allow list", waiting->name.text)
			     .text);
	else if (!settings->key.is_set)
		await_hello_if_room(waiting, settings);
}

void admission_close(struct admission *admission)
{
	for (size_t i = 0; i < MOST_WAITING; i++)
		control_close(&admission->waiting[i].control);
}
