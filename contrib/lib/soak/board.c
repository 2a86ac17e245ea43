#include "board.h"

#include "dice.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

board_t *board;

void board_join(int descriptor)
{
    board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    require(board != MAP_FAILED, "map the board");
}

int board_create(uint64_t seed)
{
    const int descriptor = memfd_create("soak", 0);
    dice_t dice = {seed};
    uint64_t word;

    require((descriptor >= 0) && (ftruncate(descriptor, sizeof(*board)) == 0), "make the board");
    board_join(descriptor);
    board->seed = seed;
    require(getrandom(&word, sizeof(word), 0) == sizeof(word), "getrandom");
    snprintf(board->secret, sizeof(board->secret), "%016" PRIx64, word);
    for (size_t at = 0; at < sizeof(board->noise); at += sizeof(word)) {
        word = dice_roll(&dice);
        memcpy(board->noise + at, &word, sizeof(word));
    }
    return descriptor;
}

bool was_killed(who_t who)
{
    return board->slots[who.slot].killed >= who.life;
}

bool read_card(unsigned slot, who_t *who, card_t *card)
{
    *who = (who_t){slot, board->slots[slot].ready};
    if (was_killed(*who)) {
        return false;
    }
    *card = board->slots[slot].card;
    /* A successor may have been writing it. The addition keeps the copy ahead of the check. */
    return atomic_fetch_add(&board->slots[slot].killed, 0) < who->life;
}

void count_fault(fault_t fault, uint64_t amount, const char *format, ...)
{
    char text[512];
    va_list arguments;

    board->faults[fault] += amount;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "soak: %s\n", text);
}

void give_up(const char *what, const char *why)
{
    fprintf(stderr, "soak: %s: %s\n", what, why);
    _exit(EXIT_FAILURE);
}

double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void nap(unsigned milliseconds)
{
    poll(NULL, 0, (int)milliseconds);
}
