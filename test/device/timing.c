// Firmware that counts the cycles of work on secrets, for secrets that are as unlike each other as can be. In
// QEMU a cycle is 40 instructions, so a branch on a secret shows as a difference between one line and the
// next.
#include "crypto/curve.h"
#include "crypto/field/fp.h"
#include "ports/cortex-m/board/board.h"
#include "ports/cortex-m/console.h"

enum { SECRETS = 6, REPEATS = 400 };

static scalar secret;
static fp2 number;
static g1 p;
static g2 q;

// Not static, or the work that goes into it could be left out.
union {
  fp2 in_fp2;
  g1 in_g1;
  gt in_gt;
} result;

static bool choose_secret(int index) {
  static const uint8_t FILLS[] = {0x00, 0xff, 0x55};
  uint8_t bytes[sizeof number];
  bool is_drawn = board_random(NULL, bytes, sizeof bytes);
  if (index < (int)sizeof FILLS) {
    memset(bytes, FILLS[index], sizeof bytes);
  }
  memcpy(&number, bytes, sizeof number);
  number.re.word[FP_WORDS - 1] >>= 4;
  number.im.word[FP_WORDS - 1] >>= 4;
  bytes[SCALAR_SIZE - 1] |= 2;
  if (!is_drawn || !scalar_reduce(&secret, (span){bytes, SCALAR_SIZE})) {
    return false;
  }
  p = g1_multiply(g1_generator(), &secret);
  q = g2_multiply(g2_generator(), &secret);
  return true;
}

static void field(void) {
  for (int i = 0; i < REPEATS; i++) {
    fp_add(&result.in_fp2.re, &number.re, &number.im);
    fp_subtract(&result.in_fp2.re, &number.re, &number.im);
    fp_negate(&result.in_fp2.re, &number.re);
    fp_halve(&result.in_fp2.re, &number.re);
    fp2_square(&result.in_fp2, &number);
    fp2_multiply(&result.in_fp2, &number, &number);
  }
}

static void invert(void) { fp_invert(&result.in_fp2.re, &number.re); }
static void multiply(void) { result.in_g1 = g1_multiply(g1_generator(), &secret); }
static void pair(void) { result.in_gt = pairing(&p, &q); }

// The test must see that this one's count depends on the secret.
static void control(void) {
  for (int i = 0; i < REPEATS; i++) {
    if (!fp_is_zero(&number.re)) {
      fp_copy(&result.in_fp2.re, &number.re);
    }
  }
}

static const struct {
  const char *name;
  void (*run)(void);
} WORK[] = {
    {"field", field}, {"invert", invert}, {"multiply", multiply}, {"pair", pair}, {"control", control}};

int main(void) {
  if (itls_init() != ITLS_OK) {
    return 1;
  }
  for (int index = 0; index < SECRETS; index++) {
    if (!choose_secret(index)) {
      return 1;
    }
    for (size_t i = 0; i < sizeof WORK / sizeof WORK[0]; i++) {
      // The clock's interrupt would add instructions of its own.
      __asm__ volatile("cpsid i" ::: "memory");
      uint32_t start = board_working_cycles();
      WORK[i].run();
      print_field(WORK[i].name, board_working_cycles() - start);
      __asm__ volatile("cpsie i" ::: "memory");
    }
    print("\n");
  }
  // A loop of known length, which checks how cycles are turned into instructions.
  uint32_t turns = 1000000;
  uint32_t start = board_working_cycles();
  __asm__ volatile("1: subs %0, #1\nbne 1b" : "+r"(turns)::"cc");
  print_field("twoMillion", board_working_cycles() - start);
  print("\n");
  return 0;
}
