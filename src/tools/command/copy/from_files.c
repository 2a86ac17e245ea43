#include "copy/plan.h"

#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static tree_step_t upload_entry(const tree_entry_t *entry, void *arg)
{
    const int error = errno;
    plan_t *plan = arg;

    if (entry->kind == TREE_DIRECTORY) {
        return TREE_GO_ON;
    }

    char *path = plan_path_in(plan->source.path, entry->path);
    location_t target = location_join(&plan->target.location, entry->path);
    transfer_t *transfer = transfer_create(path, target.url);

    if (entry->kind == TREE_FILE) {
        transfer_put(transfer, plan->batch.to, &target,
                     openat(entry->parent, entry->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    } else {
        transfer_fail(transfer, EXIT_FAILED,
                      (entry->kind == TREE_UNREADABLE)
                          ? strerror(error)
                          : "-r leaves out symbolic links, devices, pipes and sockets");
    }
    location_free(&target);
    free(path);
    return batch_add(&plan->batch, transfer) ? TREE_GO_ON : TREE_STOP;
}

static void upload_one(plan_t *plan, int fd)
{
    location_t target = plan_single_target(plan, plan->source.path);
    transfer_t *transfer = transfer_create(plan->source.path, target.url);

    transfer_put(transfer, plan->batch.to, &target, fd);
    location_free(&target);
    batch_add(&plan->batch, transfer);
}

exit_code_t plan_from_files(plan_t *plan)
{
    const char *path = plan->source.path;
    const int fd = operand_is_standard(&plan->source) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                      : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    exit_code_t code = EXIT_DONE;
    struct stat status;

    if (fd < 0) {
        code = (errno == ENOENT) ? EXIT_NOT_FOUND : EXIT_FAILED;
        return report_failure(code, "cannot open %s: %m", path);
    }
    if ((fstat(fd, &status) != 0) || !S_ISDIR(status.st_mode)) {
        upload_one(plan, fd);
        return EXIT_DONE;
    }

    if (plan->is_recursive) {
        tree_walk(fd, "", "", upload_entry, plan);
    } else {
        code = report_failure(EXIT_USAGE, "%s is a directory; -r copies all that is in it", path);
    }
    close(fd);
    return code;
}
