#include "util/symbols/jvm.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/binary/runtime.h"

#define PATIENCE_SECONDS 5

struct jvm {
	u32 pid;
	struct proc_status status;
	bool has_library, allows_attach;
};

/* The JVM publishes counters in a file. The first digit of this one says if it can be attached to.
 */
static bool counters_allow_attach(u32 pid, const char *path)
{
	static const char name[] = "sun.rt.jvmCapabilities";
	AUTO_FREE char *in_its_root = xasprintf("/proc/%u/root%s", pid, path);
	AUTO_VEC struct buffer counters = { 0 };
	AUTO(error_drop) struct error *err = file_read(in_its_root, &counters);
	const char *at = err ? NULL : memmem(counters.items, counters.len, name, sizeof(name));

	if (!at)
		return false;
	/* The value follows the name and its padding. */
	for (at += sizeof(name); at < counters.items + counters.len; at++)
		if (*at)
			return *at == '1';
	return false;
}

static void look_at_mapping(void *context, const struct proc_mapping *mapping)
{
	struct jvm *jvm = context;
	const struct runtime *runtime = runtime_of_file(path_base(mapping->path));
	u64 owner;

	jvm->has_library |= runtime && runtime->is_jvm;
	/* A monitoring tool maps the counters of other JVMs too. */
	if (strstr(mapping->path, "/hsperfdata_") &&
	    text_to_u64(path_base(mapping->path), &owner) && owner == jvm->status.inner_pid)
		jvm->allows_attach = counters_allow_attach(jvm->pid, mapping->path);
}

/* -1 if the JVM is not listening. Anyone can put a socket in /tmp, so the other end is checked. */
static int connect_to(const struct jvm *jvm)
{
	const struct timeval patience = { PATIENCE_SECONDS };
	struct sockaddr_un address = { AF_UNIX };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/%u/root/tmp/.java_pid%u",
		 jvm->pid, jvm->status.inner_pid);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || (u32)peer.pid != jvm->pid)
		return -1;
	return TAKE_FD(fd);
}

/* A JVM may take a trigger that is not its own user's for none, and then prints all its stacks. */
static bool create_trigger(const struct jvm *jvm, int directory, const char *name)
{
	unlinkat(directory, name, 0); /* one that a killed tool has left */

	AUTO_CLOSE int trigger =
		openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (trigger < 0)
		return false;
	if (!fchown(trigger, jvm->status.file_uid, -1))
		return true;
	unlinkat(directory, name, 0);
	return false;
}

static struct error *make_it_listen(const struct jvm *jvm, int *fd)
{
	if (!jvm->allows_attach || !(jvm->status.caught_signals & BIT(SIGQUIT - 1)))
		return error_new("it does not say that tools may attach to it");

	/* The directory is held open, as the way to it goes when the JVM exits. */
	AUTO_FREE char *tmp = xasprintf("/proc/%u/root/tmp", jvm->pid);
	AUTO_FREE char *name = xasprintf(".attach_pid%u", jvm->status.inner_pid);
	AUTO_CLOSE int directory = open(tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	u64 deadline = clock_now(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NSEC_PER_SEC;

	if (!create_trigger(jvm, directory, name))
		return error_errno("cannot create %s/%s", tmp, name);
	if (!kill((pid_t)jvm->pid, SIGQUIT)) {
		while (*fd < 0 && clock_now(CLOCK_MONOTONIC) < deadline &&
		       !proc_process_is_gone(jvm->pid)) {
			usleep(2000);
			*fd = connect_to(jvm);
		}
	}
	unlinkat(directory, name, 0);
	return *fd < 0 ? error_new("it does not answer") : NULL;
}

static struct error *ask(const struct jvm *jvm)
{
	/* The protocol's version, an operation, and three arguments. Each ends in a NUL. */
	static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";
	char status = 0;

	if (jvm->status.state == 'T' || jvm->status.state == 't')
		return error_new("it is stopped");

	AUTO_CLOSE int fd = connect_to(jvm);

	if (fd < 0)
		TRY(make_it_listen(jvm, &fd));
	if (send(fd, request, sizeof(request), MSG_NOSIGNAL) < 0 || read(fd, &status, 1) != 1)
		return error_new("it does not answer");
	return status == '0' ? NULL : error_new("that takes Java 17 or later");
}

struct error *jvm_write_map(u32 pid)
{
	struct jvm jvm = { pid, proc_status(pid) };

	if (jvm.status.pid == pid)
		proc_visit_mappings(pid, look_at_mapping, &jvm);
	if (!jvm.has_library)
		return NULL;
	return error_wrap(ask(&jvm), "cannot have the JVM in process %u name its code", pid);
}
