// The few 128-bit vector operations that the kernel uses. Outside WebAssembly they are only linted.
#ifndef ITLS_CRYPTO_FIELD_SIMD_LANES_H
#define ITLS_CRYPTO_FIELD_SIMD_LANES_H

#include "crypto/field/digits.h"

// Unsigned, so that they may wrap. Where it matters, they are read as two's complement.
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));

// Lanes of a and b, which are numbered in one run.
#if defined(__clang__)
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PICK(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
#endif

INLINE u32x4 shift_signed(u32x4 a, int bits) { return (u32x4)((i32x4)a >> bits); }

// The signed products of lanes 0 and 1, and of lanes 2 and 3.
#ifdef __wasm_simd128__
// Given the intrinsic, LLVM often widens the operands first and multiplies in 64 bits, at thrice the cost.
#define WIDENING(instruction)                                                                                \
  u64x2 product;                                                                                             \
  __asm__("local.get %1\nlocal.get %2\n" instruction "\nlocal.set %0" : "=r"(product) : "r"(a), "r"(b));     \
  return product
INLINE u64x2 low_products(u32x4 a, u32x4 b) { WIDENING("i64x2.extmul_low_i32x4_s"); }
INLINE u64x2 high_products(u32x4 a, u32x4 b) { WIDENING("i64x2.extmul_high_i32x4_s"); }
#else
INLINE uint64_t signed_product(uint32_t a, uint32_t b) {
  return (uint64_t)((int64_t)(int32_t)a * (int32_t)b);
}
INLINE u64x2 low_products(u32x4 a, u32x4 b) {
  return (u64x2){signed_product(a[0], b[0]), signed_product(a[1], b[1])};
}
INLINE u64x2 high_products(u32x4 a, u32x4 b) {
  return (u64x2){signed_product(a[2], b[2]), signed_product(a[3], b[3])};
}
#endif

#endif
