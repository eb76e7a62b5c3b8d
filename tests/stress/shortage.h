/* Refuses one request for memory or a thread. The linker sends those of the library, and of the test, through here. */
#ifndef TESTS_STRESS_SHORTAGE_H
#define TESTS_STRESS_SHORTAGE_H

/* The request to refuse, counted from 1 at this call; or 0 for none. */
void refuse_request(long number);
bool was_refused();

/* Grows with each block, mapped byte and file that is not given back. */
long resources_held();

#endif
