// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "caller/ucma_write.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* No process has the first page mapped. */
#define UNMAPPED_ADDRESS 16

int ucma_open(void)
{
	const int fd = open(UCMA_DEVICE, O_RDWR | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

static int write_all(int fd, const void *bytes, size_t size)
{
	return write(fd, bytes, size) < 0 ? -errno : 0;
}

/* Puts the header at the very end of a page, so that the kernel can read nothing after it. */
static int write_header_only(int fd, const struct rdma_ucm_cmd_hdr *header)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error;

	if (pages == MAP_FAILED)
		return -errno;
	memcpy(pages + page - sizeof(*header), header, sizeof(*header));
	error = mprotect(pages + page, page, PROT_NONE) ?
			-errno :
			write_all(fd, pages + page - sizeof(*header), sizeof(*header) + header->in);
	munmap(pages, 2 * page);
	return error;
}

int ucma_write(int fd, const struct ucma_command *command, enum call_form form)
{
	const uint64_t response =
		form == FORM_BAD_RESPONSE ? UNMAPPED_ADDRESS : (uintptr_t)command->response;
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[sizeof(struct rdma_ucm_accept)];
	} message = { .header = { command->number, (uint16_t)command->size,
				  (uint16_t)command->response_size } };

	memcpy(message.body, command->body, command->size);
	if (command->response)
		memcpy(message.body + command->response_at, &response, sizeof(response));
	if (form == FORM_BAD_COMMAND)
		return write_header_only(fd, &message.header);
	if (form == FORM_SHORT_RESPONSE)
		message.header.out = 1;
	if (form == FORM_SHORT_COMMAND)
		message.header.in = 1;
	return write_all(fd, &message, sizeof(message.header) + command->size);
}

/* Binds a new id, which goes when @fd is closed. Returns 0 or a negative errno. */
static int bind_new_id(int fd, uint16_t ps, const struct sockaddr_in6 *address)
{
	struct rdma_ucm_create_id create = { .ps = ps };
	struct rdma_ucm_create_id_resp created;
	struct rdma_ucm_bind_ip bind = { .addr = *address };
	const int error = ucma_write(fd, REQUEST(CREATE_ID, create, created), FORM_USUAL);

	if (error)
		return error;
	bind.id = created.id;
	return ucma_write(fd, COMMAND(BIND_IP, bind), FORM_USUAL);
}

static bool is_taken_in(int fd, uint16_t ps, uint16_t port)
{
	const struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	const int error = bind_new_id(fd, ps, &any);

	return error == -EADDRINUSE || error == -EADDRNOTAVAIL;
}

bool ucma_port_is_taken(uint16_t ps, uint16_t port)
{
	static const uint16_t spaces[] = { RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IPOIB, RDMA_PS_IB };
	const int fd = ucma_open();
	bool is_taken = false;

	if (fd < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(spaces) && !is_taken; i++)
		is_taken = (!ps || ps == spaces[i]) && is_taken_in(fd, spaces[i], port);
	close(fd);
	return is_taken;
}

bool ucma_address_has_device(const union address *address)
{
	const int fd = ucma_open();
	bool has_device;

	if (fd < 0)
		return false;
	has_device = !bind_new_id(fd, RDMA_PS_TCP, &address->v6);
	close(fd);
	return has_device;
}
