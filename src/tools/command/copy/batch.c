#include "copy/batch.h"

#include "base/signals.h"
#include "object/timer.h"

/* A relay sleeps on one of its two clients, and must not starve the other. */
#define RELAY_SECONDS 0.05

static void collect(batch_t *batch)
{
    for (unsigned i = 0; i < batch->count;) {
        transfer_t *transfer = batch->running[i];

        if (!transfer_has_ended(transfer) && !is_interrupted()) {
            ++i;
            continue;
        }
        batch->running[i] = batch->running[--batch->count];
        batch->done.bytes += transfer_bytes(transfer);
        ++batch->done.objects;

        const exit_code_t code = transfer_finish(transfer, &batch->output);
        batch->code = exit_code_join(batch->code, code);
        batch->is_hopeless |= (code == EXIT_UNAVAILABLE) || (code == EXIT_DENIED);
    }
}

static void draw(batch_t *batch)
{
    const double now = objrdma_now();
    progress_t progress = batch->done;
    bool has_total = true;

    if (!batch->has_bar || (now < batch->next_draw)) {
        return;
    }
    batch->next_draw = now + PROGRESS_SECONDS;
    progress.seconds = now - batch->start;
    progress.total = progress.bytes;
    for (unsigned i = 0; i < batch->count; ++i) {
        const uint64_t size = transfer_size(batch->running[i]);

        progress.bytes += transfer_bytes(batch->running[i]);
        progress.total += size;
        has_total &= size != UCP_OBJRDMA_SIZE_UNKNOWN;
    }
    progress.total = has_total ? progress.total : 0;
    progress_draw(&progress);
}

static void advance(const batch_t *batch)
{
    if ((batch->from == NULL) || (batch->to == NULL)) {
        ucp_objrdma_client_wait((batch->from != NULL) ? batch->from : batch->to,
                                batch->has_bar ? PROGRESS_SECONDS : WAKE_SECONDS);
    } else if (ucp_objrdma_client_progress(batch->from) + ucp_objrdma_client_progress(batch->to) ==
               0) {
        ucp_objrdma_client_wait(transfer_awaits_source(batch->running[0]) ? batch->from : batch->to,
                                RELAY_SECONDS);
    }
}

static void wait_until_at_most(batch_t *batch, unsigned count)
{
    for (collect(batch); batch->count > count; collect(batch)) {
        draw(batch);
        advance(batch);
    }
}

bool batch_add(batch_t *batch, transfer_t *transfer)
{
    if (batch->start == 0) {
        batch->start = transfer->start;
    }
    batch->running[batch->count++] = transfer;
    wait_until_at_most(batch, ((batch->from != NULL) && (batch->to != NULL)) ? 0 : batch->jobs - 1);
    return !batch->is_hopeless && !is_interrupted();
}

exit_code_t batch_finish(batch_t *batch)
{
    wait_until_at_most(batch, 0);
    report_status("");
    return batch->code;
}
