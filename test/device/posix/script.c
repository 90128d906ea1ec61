// Runs the calls of itls/device.h that its arguments name, and prints a line for each.
// Usage: device-script COMPACT-CREDENTIAL URL STEP...
// A step is a word, or a word, "=" and a value. Settings come before "new".
#include <stdio.h>
#include <stdlib.h>

#include "posix.h"

typedef struct {
  itls_context *context;
  itls_device_config config;
  posix_socket socket;
  itls_device *device;
  bool is_idempotent;
  long allocations_left; // before one fails; negative for never
  size_t bytes_held;
  size_t most_bytes_held;
} script;

static void *allocate(void *user, size_t size) {
  script *self = user;
  if (self->allocations_left-- == 0) {
    return NULL;
  }
  self->bytes_held += size;
  self->most_bytes_held = self->bytes_held > self->most_bytes_held ? self->bytes_held : self->most_bytes_held;
  return malloc(size);
}

static void release(void *user, void *block, size_t size) {
  ((script *)user)->bytes_held -= size;
  free(block);
}

// After the step "hurry", a wait that finds nothing at once counts as if it had lasted.
static struct {
  int (*receive)(void *user, uint8_t *out, size_t capacity, uint32_t wait_ms);
  bool is_on;
  uint64_t skipped_ms;
} hurry;

static int receive_in_haste(void *user, uint8_t *out, size_t capacity, uint32_t wait_ms) {
  int size = hurry.receive(user, out, capacity, hurry.is_on ? 0 : wait_ms);
  hurry.skipped_ms += hurry.is_on && size == 0 ? wait_ms : 0;
  return size;
}

static uint64_t uptime_ms(void *user) { return posix_uptime_ms(user) + hurry.skipped_ms; }

static bool refuse_to_save(void *user, itls_save_kind kind, itls_bytes bytes) {
  (void)user;
  (void)kind;
  (void)bytes;
  return false;
}

static void show_name(void *user, itls_config *config) {
  (void)user;
  config->client.shows_name = true;
}

static bool apply_setting(script *self, const char *word, long number) {
  if (strcmp(word, "hurry") == 0) {
    hurry.is_on = true;
  } else if (strcmp(word, "no-clock") == 0) {
    self->config.unix_seconds = NULL;
  } else if (strcmp(word, "unhide") == 0) {
    self->config.configure = show_name;
  } else if (strcmp(word, "resumes") == 0) {
    self->config.resumes = true;
  } else if (strcmp(word, "idempotent") == 0) {
    self->is_idempotent = true;
  } else if (strcmp(word, "fail-allocation") == 0) {
    self->allocations_left = number;
  } else {
    return false;
  }
  return true;
}

static itls_fault receive(script *self, uint32_t wait_ms) {
  itls_message message;
  itls_fault fault = itls_device_receive(self->device, &message, wait_ms);
  if (fault == ITLS_OK) {
    printf("%s%s %.*s\n", message.is_request ? "request " : "", message.is_text ? "text" : "binary",
           (int)message.bytes.size, (const char *)message.bytes.data);
  }
  return fault;
}

static itls_fault send_kilobytes(script *self, long count) {
  static const uint8_t KILOBYTE[1024];
  itls_fault fault = ITLS_OK;
  for (; count > 0 && fault == ITLS_OK; count--) {
    fault = itls_device_send(self->device, &(itls_message){.bytes = {KILOBYTE, sizeof KILOBYTE}});
  }
  return fault;
}

static void print_status(const script *self) {
  static const char *const MODES[] = {"full", "ticket", "first-contact", "resumed"};
  static const char *const EARLY_DATA[] = {"none", "offered", "accepted", "declined"};
  itls_device_status status = itls_device_get_status(self->device);
  printf("%s %s handled %u of %u code %u\n", MODES[status.mode], EARLY_DATA[status.early_data],
         (unsigned)status.handled, (unsigned)status.sent, status.close_code);
}

static itls_fault use_device(script *self, const char *word, const char *value, long number) {
  itls_message message = {.bytes = itls_text(value), .is_text = true, .is_idempotent = self->is_idempotent};
  if (strcmp(word, "connect") == 0) {
    return itls_device_connect(self->device, *value != '\0' ? &message : NULL);
  }
  if (strcmp(word, "send") == 0) {
    return itls_device_send(self->device, &message);
  }
  if (strcmp(word, "send-kilobytes") == 0) {
    return send_kilobytes(self, number);
  }
  if (strcmp(word, "receive") == 0) {
    return receive(self, *value != '\0' ? (uint32_t)number : self->config.timeout_ms);
  }
  if (strcmp(word, "reply") == 0) {
    return itls_device_reply(self->device, &message);
  }
  if (strcmp(word, "flush") == 0) {
    return itls_device_flush(self->device);
  }
  if (strcmp(word, "close") == 0) {
    return itls_device_close(self->device, (uint16_t)number);
  }
  if (strcmp(word, "status") == 0) {
    print_status(self);
    return ITLS_OK;
  }
  abort();
}

static itls_fault run_step(script *self, const char *word, const char *value) {
  long number = strtol(value, NULL, 10);
  if (apply_setting(self, word, number)) {
    return ITLS_OK;
  }
  if (strcmp(word, "new") == 0) {
    return itls_device_new(&self->device, self->context, &self->config);
  }
  if (strcmp(word, "enrol") == 0) {
    return itls_device_enrol(self->context, &self->config, value);
  }
  if (strcmp(word, "renew") == 0) {
    return itls_device_renew(self->context, &self->config);
  }
  if (strcmp(word, "heap") == 0) {
    printf("%zu\n", self->most_bytes_held);
    return ITLS_OK;
  }
  if (strcmp(word, "wait") == 0) { // for the test to write a line
    puts("waiting");
    return getchar() == '\n' ? ITLS_OK : ITLS_FAULT_MISUSE;
  }
  return self->device == NULL ? ITLS_FAULT_MISUSE : use_device(self, word, value, number);
}

int main(int count, char **words) {
  script self = {.allocations_left = -1};
  self.config = (itls_device_config){.credential = posix_read_file(words[1]),
                                     .peer = "gateway",
                                     .uptime_ms = uptime_ms,
                                     .unix_seconds = posix_unix_seconds,
                                     .save = refuse_to_save,
                                     .timeout_ms = 20000};
  itls_context_config means = {
      .user = &self, .random = posix_random, .allocate = allocate, .release = release};
  if (setvbuf(stdout, NULL, _IOLBF, BUFSIZ) != 0 ||
      !posix_transport(&self.config.transport, &self.socket, words[2]) || itls_init() != ITLS_OK ||
      itls_context_new(&self.context, &means) != ITLS_OK) {
    abort();
  }
  hurry.receive = self.config.transport.receive;
  self.config.transport.receive = receive_in_haste;
  for (int i = 3; i < count; i++) {
    char *value = words[i] + strcspn(words[i], "=");
    if (*value == '=') {
      *value++ = '\0';
    }
    itls_fault fault = run_step(&self, words[i], value);
    if (fault != ITLS_OK) {
      printf("%s: %s\n", words[i], itls_fault_name(fault));
    }
  }
  itls_device_free(self.device);
  itls_context_free(self.context);
  posix_free_bytes(self.config.credential);
  return self.bytes_held == 0 && self.socket.descriptor < 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
