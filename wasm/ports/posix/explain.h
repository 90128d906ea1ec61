#ifndef ITLS_PORTS_POSIX_EXPLAIN_H
#define ITLS_PORTS_POSIX_EXPLAIN_H

#include "itls/faults.h"

// What a fault means to whoever runs the sensor.
const char *explain(itls_fault fault);

#endif
