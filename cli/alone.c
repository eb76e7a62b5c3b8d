#include "team.h"

workers *find_workers() { return nullptr; }
