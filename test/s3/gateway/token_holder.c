/*
 * Lends one window at a time to a test that writes its own HTTP. For a line "DIALECT ACCESS SIZE",
 * with the numbers of the API, it fills a window from the file 'window' and prints a token, or "-"
 * if the device cannot make one. At the next line it revokes the window and saves it in that file.
 */
#include "api/ucp_objrdma.h"

#include <stdio.h>
#include <stdlib.h>

static void check(int is_good, const char *what)
{
    if (!is_good) {
        fprintf(stderr, "token_holder: cannot %s: %s\n", what, ucp_objrdma_last_error());
        exit(1);
    }
}

static void copy_file(void *memory, size_t size, const char *mode)
{
    FILE *file = fopen("window", mode);

    check(file != NULL, "open the file");
    check(((mode[0] == 'r') ? fread(memory, 1, size, file) : fwrite(memory, 1, size, file)) == size,
          "copy the file");
    fclose(file);
}

static void lend(ucp_objrdma_exporter_h exporter, char *line)
{
    const ucp_objrdma_token_params_t wanted = {.field_mask = UCP_OBJRDMA_TOKEN_FIELD_DIALECT,
                                               .dialect = strtoul(line, &line, 10)};
    const unsigned access = strtoul(line, &line, 10);
    const size_t size = strtoul(line, NULL, 10);
    const ucp_objrdma_window_params_t params = {.field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS |
                                                              UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                                                              UCP_OBJRDMA_WINDOW_FIELD_ACCESS,
                                                .address = malloc(size + 1),
                                                .length = size,
                                                .access = access};
    char text[UCP_OBJRDMA_TOKEN_MAX];
    ucp_objrdma_window_h window = NULL;

    check(params.address != NULL, "allocate");
    copy_file(params.address, size, "r");
    check(ucp_objrdma_window_open(exporter, &params, &window) == UCS_OK, "open a window");
    puts((ucp_objrdma_window_token(window, &wanted, text, sizeof(text)) == UCS_OK) ? text : "-");
    check(fgets(text, sizeof(text), stdin) != NULL, "read the next line");
    check(ucp_objrdma_window_revoke(window, 0) == UCS_OK, "revoke the window");
    copy_file(params.address, size, "w");
    puts("revoked");
    free(params.address);
}

int main(void)
{
    const ucp_objrdma_exporter_params_t params = {.field_mask = UCP_OBJRDMA_EXPORTER_FIELD_FLAGS,
                                                  .flags = UCP_OBJRDMA_EXPORTER_FLAG_FOREIGN};
    ucp_objrdma_exporter_h exporter = NULL;
    char line[64];

    setlinebuf(stdout);
    check(ucp_objrdma_exporter_open(&params, &exporter) == UCS_OK, "open an exporter");
    while (fgets(line, sizeof(line), stdin) != NULL) {
        lend(exporter, line);
    }
    ucp_objrdma_exporter_close(exporter);
    return 0;
}
