// What a build of the library contains. Define any of these on the compiler's command line. They change no
// public type. A configuration that asks for a part which was left out gets ITLS_FAULT_NOT_BUILT.
#ifndef ITLS_OPTIONS_H
#define ITLS_OPTIONS_H

// The server's side of the handshake.
#ifndef ITLS_WITH_SERVER
#define ITLS_WITH_SERVER 1
#endif

// DTLS.
#ifndef ITLS_WITH_DATAGRAMS
#define ITLS_WITH_DATAGRAMS 1
#endif

// The functions of itls/onepass.h.
#ifndef ITLS_WITH_ONEPASS
#define ITLS_WITH_ONEPASS 1
#endif

// The trace events and the key log.
#ifndef ITLS_WITH_TRACE
#define ITLS_WITH_TRACE 1
#endif

// Plain TLS with certificates.
#ifndef ITLS_WITH_CERTIFICATES
#define ITLS_WITH_CERTIFICATES 1
#endif

// TLS_AES_128_GCM_SHA256 and TLS_AES_256_GCM_SHA384.
#ifndef ITLS_WITH_AES_GCM
#define ITLS_WITH_AES_GCM 1
#endif

// TLS_AES_128_CCM_SHA256 and TLS_AES_128_CCM_8_SHA256. TLS_CHACHA20_POLY1305_SHA256 is in every build,
// because its cipher also seals stored state.
#ifndef ITLS_WITH_AES_CCM
#define ITLS_WITH_AES_CCM 1
#endif

// The group X25519MLKEM768. CMake leaves it out for a microcontroller unless it is asked for. Its calls take
// 28 KiB of stack, which they wipe themselves.
#ifndef ITLS_WITH_POST_QUANTUM
#define ITLS_WITH_POST_QUANTUM 1
#endif

// How much stack is wiped after work with a key. It must be at least what the deepest call uses, not counting
// callbacks, or secrets are left below it. That depends on the compiler and the field kernel, so measure it
// before choosing less.
#ifndef ITLS_STACK_WIPE_SIZE
#define ITLS_STACK_WIPE_SIZE 65536
#endif

#endif
