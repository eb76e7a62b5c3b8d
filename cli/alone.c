#include "team.h"

workers *find_workers(void) { return NULL; }
