#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/ec_key.h>
#include <openssl/ecdh.h>
#include <openssl/nid.h>

#include "certificates/library.h"

// NULL unless the scalar is from 1 to the group's order less 1.
static EC_KEY *private_key(const uint8_t *scalar, size_t size) {
  EC_KEY *key = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
  BIGNUM *number = size == ITLS_CERT_SCALAR_SIZE ? BN_bin2bn(scalar, size, NULL) : NULL;
  if (key == NULL || number == NULL || BN_is_zero(number) || !EC_KEY_set_private_key(key, number)) {
    EC_KEY_free(key);
    key = NULL;
  }
  BN_free(number);
  return key;
}

static NOINLINE bool derive_public(const uint8_t *scalar, size_t size, itls_cert_bytes *out) {
  const EC_GROUP *group = EC_group_p256();
  EC_KEY *key = private_key(scalar, size);
  EC_POINT *point = EC_POINT_new(group);
  bool done = key != NULL && point != NULL &&
              EC_POINT_mul(group, point, EC_KEY_get0_private_key(key), NULL, NULL, NULL) &&
              bytes_allocate(out, ITLS_CERT_POINT_SIZE) &&
              EC_POINT_point2oct(group, point, POINT_CONVERSION_UNCOMPRESSED, out->data, out->size, NULL) ==
                  ITLS_CERT_POINT_SIZE;
  EC_POINT_free(point);
  EC_KEY_free(key);
  return done;
}

itls_cert_result itls_cert_p256_public(const uint8_t *scalar, size_t size, itls_cert_bytes *point) {
  bool done = derive_public(scalar, size, point);
  wipe_deep_stack();
  return settle(done ? ITLS_CERT_OK : ITLS_CERT_REFUSED);
}

// AWS-LC checks that the point is on the curve, but would also take the forms that TLS 1.3 forbids.
static bool decode_point(EC_POINT *out, const uint8_t *point, size_t size) {
  return size == ITLS_CERT_POINT_SIZE && point[0] == POINT_CONVERSION_UNCOMPRESSED &&
         EC_POINT_oct2point(EC_group_p256(), out, point, size, NULL);
}

static NOINLINE bool derive_shared(const uint8_t *scalar, size_t size, const uint8_t *point,
                                   size_t point_size, itls_cert_bytes *out) {
  EC_KEY *key = private_key(scalar, size);
  EC_POINT *peer = EC_POINT_new(EC_group_p256());
  bool done = key != NULL && peer != NULL && decode_point(peer, point, point_size) &&
              bytes_allocate(out, ITLS_CERT_SCALAR_SIZE) &&
              ECDH_compute_key(out->data, out->size, peer, key, NULL) == ITLS_CERT_SCALAR_SIZE;
  EC_POINT_free(peer);
  EC_KEY_free(key);
  return done;
}

itls_cert_result itls_cert_p256_shared(const uint8_t *scalar, size_t size, const uint8_t *point,
                                       size_t point_size, itls_cert_bytes *secret) {
  bool done = derive_shared(scalar, size, point, point_size, secret);
  wipe_deep_stack();
  return settle(done ? ITLS_CERT_OK : ITLS_CERT_REFUSED);
}
