// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stands in for the name server, so that no test asks a real one. "slow.test" is
 * 127.0.0.1 once the file SCRIPT_NAMES exists. No other name is known.
 */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap */
__typeof__(getaddrinfo) __real_getaddrinfo, __wrap_getaddrinfo;

int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
		       struct addrinfo **found)
{
	const char *answer = getenv("SCRIPT_NAMES");
	struct addrinfo numeric = *hints;

	if (answer && strcmp(name, "slow.test") == 0) {
		while (access(answer, F_OK))
			usleep(10000);
		name = "127.0.0.1";
	}
	numeric.ai_flags |= AI_NUMERICHOST;
	return __real_getaddrinfo(name, service, &numeric, found);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
