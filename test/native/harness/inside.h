// For the tests that reach into a connection.
#ifndef ITLS_TEST_INSIDE_H
#define ITLS_TEST_INSIDE_H

#include "connection/connection.h"
#include "record/tls/stream.h"
#include "side.h"

static inline stream *stream_of(const side *self) { return (stream *)self->connection->records; }

#endif
