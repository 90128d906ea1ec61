#include "identity/key_table.h"

#include "common/reader.h"

table_entry key_table_entry(span table, itls_role role, size_t index) {
  span_take(&table, index * table_entry_size(role));
  reader in = reader_start(&(parse){0}, table);
  uint32_t epoch = read_uint(&in, 4, NULL);
  return (table_entry){epoch, read_bytes(&in, key_size_for(role), NULL)};
}

bool key_table_is_valid(span table, itls_role role) {
  for (size_t i = 1; i < key_table_length(table, role); i++) {
    if (key_table_entry(table, role, i).epoch <= key_table_entry(table, role, i - 1).epoch) {
      return false;
    }
  }
  return table.size % table_entry_size(role) == 0;
}

span key_table_find(span table, itls_role role, uint32_t epoch) {
  for (size_t i = 0; i < key_table_length(table, role); i++) {
    table_entry entry = key_table_entry(table, role, i);
    if (entry.epoch == epoch) {
      return entry.key;
    }
  }
  return NO_BYTES;
}
