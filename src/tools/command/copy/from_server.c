#include "copy/plan.h"

#include "base/beneath.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    plan_t *plan;
    location_t folder;
    bool has_found;
} download_t;

/* As mkdir -p, and then opens it. The user named it, so links are followed. */
static int make_directory(const char *path)
{
    char *part = text_format("%s", path);

    for (char *slash = part; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        (void)mkdir(part, 0777);
    }
    free(part);
    if ((mkdir(path, 0777) != 0) && (errno != EEXIST)) {
        return -1;
    }
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int draft_beneath(draft_t *draft, const char *directory, const char *name)
{
    const int root = make_directory(directory);

    if (root < 0) {
        return -1;
    }

    const int parent = beneath_open_parent(root, name, BENEATH_CREATE);
    close_keeping_errno(root);
    return (parent >= 0) ? draft_start(draft, parent, beneath_last_part(name)) : -1;
}

/* The server chose `name`, so it gets no trust. */
static transfer_t *download_into(plan_t *plan, const location_t *source, const char *name)
{
    char *path = plan_path_in(plan->target.path, name);
    transfer_t *transfer = transfer_create(source->url, path);
    const char *objection = beneath_objection(name);

    if (objection != NULL) {
        char *cause = text_format("its key cannot name a file inside the target: %s", objection);

        transfer_fail(transfer, EXIT_FAILED, cause);
        free(cause);
    } else {
        transfer_get(transfer, plan->batch.from, source,
                     draft_beneath(&transfer->draft, plan->target.path, name));
    }
    free(path);
    return transfer;
}

/* These lead to the file that a descriptor was redirected to, which is to be written, not replaced.
 */
static int descriptor_named(const char *path)
{
    if ((strcmp(path, "-") == 0) || (strcmp(path, "/dev/stdout") == 0)) {
        return STDOUT_FILENO;
    }
    if (strcmp(path, "/dev/stderr") == 0) {
        return STDERR_FILENO;
    }
    if (text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) {
        const char *digits = beneath_last_part(path);
        char *end;
        const long fd = strtol(digits, &end, 10);

        return ((end != digits) && (*end == '\0') && (fd <= INT_MAX)) ? (int)fd : -1;
    }
    return -1;
}

/* UCX's memory hooks write their log straight to descriptor 1. */
void plan_reserve_output(plan_t *plan)
{
    if ((plan->target.path == NULL) || (descriptor_named(plan->target.path) != STDOUT_FILENO)) {
        return;
    }

    const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0) {
        plan->standard_output = copy;
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
}

static int open_named_file(const plan_t *plan, draft_t *draft, const char *path)
{
    const int descriptor = descriptor_named(path);
    struct stat status;

    if (descriptor >= 0) {
        return fcntl((descriptor == STDOUT_FILENO) ? plan->standard_output : descriptor,
                     F_DUPFD_CLOEXEC, 0);
    }
    if ((stat(path, &status) == 0) && !S_ISREG(status.st_mode)) {
        return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC); /* such as /dev/null */
    }

    char *real = realpath(path, NULL); /* a link stays, and its file is replaced */
    const char *file = (real != NULL) ? real : path;
    char *directory = text_format("%s", file);
    const int parent = open(dirname(directory), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int fd = (parent >= 0) ? draft_start(draft, parent, beneath_last_part(file)) : -1;

    free(directory);
    free(real);
    return fd;
}

static transfer_t *relay(plan_t *plan, const location_t *source, location_t target)
{
    transfer_t *transfer = transfer_create(source->url, target.url);

    transfer_relay(transfer, plan->batch.from, source, plan->batch.to, &target);
    location_free(&target);
    return transfer;
}

static bool is_directory(const operand_t *operand)
{
    struct stat status;

    return !operand_is_standard(operand) &&
           ((*beneath_last_part(operand->path) == '\0') ||
            ((stat(operand->path, &status) == 0) && S_ISDIR(status.st_mode)));
}

static transfer_t *start_one(plan_t *plan)
{
    const location_t *source = &plan->source.location;

    if (plan->target.path == NULL) {
        return relay(plan, source, plan_single_target(plan, source->key));
    }
    if (is_directory(&plan->target)) {
        return download_into(plan, source, beneath_last_part(source->key));
    }

    transfer_t *transfer = transfer_create(source->url, plan->target.path);
    transfer_get(transfer, plan->batch.from, source,
                 open_named_file(plan, &transfer->draft, plan->target.path));
    return transfer;
}

/* Copying a folder to its parent can lead back into it, onto an object that is yet to be copied. */
static transfer_t *relay_out_of(plan_t *plan, const location_t *folder, const location_t *source,
                                location_t target)
{
    if (!location_is_within(&target, folder)) {
        return relay(plan, source, target);
    }

    transfer_t *transfer = transfer_create(source->url, target.url);
    transfer_fail(transfer, EXIT_FAILED,
                  "its copy would land inside the folder that is being copied");
    location_free(&target);
    return transfer;
}

static bool copy_listed(const char *key, const ucp_objrdma_object_info_t *info, void *arg)
{
    download_t *download = arg;
    plan_t *plan = download->plan;

    if ((info == NULL) || !text_starts_with(key, download->folder.key)) {
        return true;
    }

    /* S3's consoles keep a folder as an empty object, which no file can stand for. */
    if (location_is_s3(&download->folder) && (info->size == 0) &&
        (*beneath_last_part(key) == '\0')) {
        download->has_found = true;
        return true;
    }

    const char *name = key + strlen(download->folder.key);
    location_t source = location_join(&download->folder, name);
    transfer_t *transfer = (plan->target.path != NULL)
                               ? download_into(plan, &source, name)
                               : relay_out_of(plan, &download->folder, &source,
                                              location_join(&plan->target.location, name));

    location_free(&source);
    download->has_found = true;
    return batch_add(&plan->batch, transfer);
}

static exit_code_t copy_folder(plan_t *plan)
{
    download_t download = {plan, location_join(&plan->source.location, ""), false};
    const ending_t ending =
        session_list(plan->batch.from, &download.folder, '\0', copy_listed, &download);
    exit_code_t code = session_report(&ending, "list", download.folder.url);

    if ((code == EXIT_DONE) && !download.has_found && (download.folder.key[0] != '\0')) {
        if (location_is_folder(&plan->source.location)) {
            code = report_failure(EXIT_NOT_FOUND, "no object starts with %s", download.folder.url);
        } else {
            batch_add(&plan->batch, start_one(plan));
        }
    }
    location_free(&download.folder);
    return code;
}

exit_code_t plan_from_server(plan_t *plan)
{
    if (plan->is_recursive) {
        return copy_folder(plan);
    }
    batch_add(&plan->batch, start_one(plan));
    return EXIT_DONE;
}
