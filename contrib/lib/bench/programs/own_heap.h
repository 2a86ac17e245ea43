/* Counts the heap that the transport's back end itself holds, apart from the libraries below it. */
#ifndef OWN_HEAP_H
#define OWN_HEAP_H

/* Call once the back end is loaded. Returns 0 if it is not. */
int own_heap_start(void);

/* Bytes since the start, with the allocator's header of each block. */
long own_heap_growth(void);

#endif
