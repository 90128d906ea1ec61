// Declaring tests and checking results. Each *_test.c file is a group, which runs in a process of its own and
// ends at its first failure.
#ifndef ITLS_TEST_CHECK_H
#define ITLS_TEST_CHECK_H

#include "common/bytes.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define TEST(name)                                                                                           \
  static void name(void);                                                                                    \
  __attribute__((constructor)) static void register_##name(void) { test_register(__FILE__, #name, name); }   \
  static void name(void)

#define HERE(what) ((place){__FILE__, __LINE__, what})
#define CHECK(condition) ((condition) ? (void)0 : check_failed(HERE(#condition)))
#define CHECK_NUMBER(actual, expected) check_number(HERE(#actual), actual, expected)
#define CHECK_BYTES(actual, expected) check_bytes(HERE(#actual), actual, expected)
#define CHECK_TEXT(actual, expected) check_text(HERE(#actual), actual, expected)
#define CHECK_FAULT(actual, fault) check_fault(HERE(#actual), actual, ITLS_FAULT_##fault)
#define CHECK_OK(actual) check_fault(HERE(#actual), actual, ITLS_OK)

typedef struct {
  const char *file;
  int line;
  const char *expression;
} place;

void test_register(const char *file, const char *name, void (*run)(void));
// Says which case of a loop is running, for the report of a failure.
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

_Noreturn void check_failed(place at);
void check_number(place at, uint64_t actual, uint64_t expected);
void check_bytes(place at, span actual, span expected);
void check_text(place at, span actual, const char *expected);
void check_fault(place at, itls_fault actual, itls_fault expected);

#endif
