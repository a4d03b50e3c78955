#include "util/binary/ledger.h"

#include <unistd.h>

#include "util/base/cursor.h"
#include "util/base/file.h"

/* At full length, since old recordings pad short ids with zeros. */
static struct build_id_text name_of(const struct build_id *id)
{
	struct build_id padded = build_id_from(id->bytes, BUILD_ID_MAX);

	return build_id_hex(&padded);
}

/* The file is u64 words: the fingerprint, `passed_over`, and then the claims. */
struct ledger ledger_open(int directory, const struct build_id *id, int flags)
{
	AUTO_CLOSE int fd = file_open_locked(directory, name_of(id).text, flags);
	AUTO_VEC struct buffer bytes = { 0 };
	struct ledger ledger = { .fd = -1 };
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return ledger;

	AUTO(error_drop) struct error *err = file_read_fd(fd, "a ledger", UINT32_MAX, &bytes);
	struct cursor in = cursor_over(bytes.items, bytes.len);

	if (err)
		return ledger;
	ledger.fingerprint = cursor_u64(&in);
	ledger.passed_over = cursor_u64(&in);
	for (size_t i = 2; i < bytes.len / sizeof(u64); i++)
		vec_push(&ledger.claims, cursor_u64(&in));
	if (bytes.len % sizeof(u64))
		vec_push(&ledger.claims, CLAIM_FOR_GOOD);
	ledger.saved_at = nanoseconds_of(status.st_mtim);
	ledger.fd = TAKE_FD(fd);
	return ledger;
}

bool ledger_save(const struct ledger *ledger)
{
	AUTO_VEC struct buffer bytes = { 0 };

	if (ledger->fd < 0)
		return false;
	buffer_add_u64(&bytes, ledger->fingerprint);
	buffer_add_u64(&bytes, ledger->passed_over);
	vec_foreach(claim, &ledger->claims)
		buffer_add_u64(&bytes, *claim);
	/* In this order, being killed in between can repeat a claim but not lose one. */
	return !lseek(ledger->fd, 0, SEEK_SET) && file_write(ledger->fd, bytes.items, bytes.len) &&
	       !ftruncate(ledger->fd, bytes.len);
}

void ledger_delete(int directory, const struct build_id *id)
{
	unlinkat(directory, name_of(id).text, 0);
}

void ledger_close(struct ledger *ledger)
{
	fd_drop(&ledger->fd);
	vec_free(&ledger->claims);
}
