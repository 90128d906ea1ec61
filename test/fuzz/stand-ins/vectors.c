// The little that the cast reads from the vectors, made afresh, since their points are not on the stand-in
// curve.
#include "../../native/harness/vectors.h"

#include <string.h>

#include "../../native/harness/cast.h"
#include "../../native/harness/check.h"
#include "../../native/harness/host.h"
#include "../../native/harness/scratch.h"

uint32_t vector_number(const vector *parent, const char *key) {
  (void)parent;
  CHECK(strcmp(key, "time") == 0);
  return (PRESENT_EPOCH * EPOCH_SECONDS) + (EPOCH_SECONDS / 2);
}

vector vector_item(const vector *parent, const char *key, size_t index) {
  (void)parent;
  CHECK(strcmp(key, "authorities") == 0);
  return index == PLANT ? (vector){"plant"} : (vector){"vendor"};
}

span vector_bytes(const vector *parent, const char *key) {
  span domain = itls_text(parent->path);
  bool is_plant = strcmp(parent->path, "plant") == 0;
  itls_master *master = NULL;
  host.dice = (chance){.seed = is_plant};
  CHECK_OK(itls_master_create(&master, library, domain.data, domain.size, is_plant ? EPOCH_SECONDS : 0));
  uint8_t s[ITLS_SECRET_SIZE];
  itls_master_export(master, s);
  itls_authority *authority = itls_master_authority(master);
  span wanted = keep(strcmp(key, "s") == 0 ? SPAN_OF(s) : itls_authority_params(authority));
  itls_authority_release(authority);
  itls_master_free(master);
  return wanted;
}
