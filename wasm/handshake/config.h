// A connection's configuration: checking it, and asking about its lists.
#ifndef ITLS_HANDSHAKE_CONFIG_H
#define ITLS_HANDSHAKE_CONFIG_H

#include "common/bytes.h"

itls_fault config_check(const itls_config *config, const itls_context *context);

// Copies all the bytes that it borrows into `storage`, and points it there.
itls_fault config_keep_bytes(itls_config *config, buffer *storage);
// Empties them, and frees `storage`.
void config_drop_bytes(itls_config *config, buffer *storage);

size_t config_suite_count(const itls_config *config);
bool config_has_suite(const itls_config *config, uint16_t suite);
// As the resumption extension lists them.
span config_resumption_kinds(const itls_config *config, uint8_t out[ITLS_RESUMPTION_KINDS]);
bool config_allows_resumption(const itls_config *config, itls_resumption kind);

#endif
