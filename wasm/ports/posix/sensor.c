// itls-sensor: sends one message to a gateway and prints the reply. It also enrols and renews.
#define _DEFAULT_SOURCE // NOLINT: the C library's own switch, for POSIX
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "explain.h"
#include "json.h"

static const char USAGE[] =
    "Usage: itls-sensor [OPTION...] CREDENTIAL URL PEER MESSAGE\n"
    "       itls-sensor [OPTION...] --enrol TOKEN-FILE CREDENTIAL URL\n"
    "       itls-sensor [OPTION...] --renew CREDENTIAL URL\n"
    "\n"
    "URL is tcp://HOST:PORT or udp://HOST:PORT. CREDENTIAL is a JSON file, or what `itls export` writes.\n"
    "\n"
    "  --timeout SECONDS  for each step (default 10)\n"
    "  --no-clock         do not trust this machine's date\n"
    "  --no-hide-name     send the name in the clear, for a gateway of version 0.1\n"
    "  --post-quantum     require post-quantum secrecy\n"
    "  --verbose          describe the handshake on stderr\n";

enum { MAX_MESSAGE_SIZE = 16 << 20, MAX_TIMEOUT_SECONDS = 86400 };

typedef struct {
  const char *token_path; // only to enrol
  bool renews;
  bool is_verbose;
  bool shows_name;
  itls_post_quantum post_quantum;
  char **arguments;        // those after the options
  char paths[3][PATH_MAX]; // by itls_save_kind
  bool has_saved_credential;
  posix_socket socket;
  itls_device_config config;
  itls_context *context;
} sensor;

static bool complain(const char *subject, const char *problem) {
  (void)fprintf(stderr, "itls-sensor: %s: %s\n", subject, problem);
  return false;
}

static bool report(const sensor *self, itls_fault fault, itls_device_status status) {
  if (fault == ITLS_OK) {
    return true;
  }
  (void)fprintf(stderr, "itls-sensor: %s: %s", itls_fault_name(fault), explain(fault));
  if (self->socket.error != NULL &&
      (fault == ITLS_FAULT_UNREACHABLE || fault == ITLS_FAULT_CONNECTION_LOST)) {
    (void)fprintf(stderr, " (%s)", self->socket.error);
  } else if (status.close_code != 0) {
    (void)fprintf(stderr, " (close code %u)", status.close_code);
  } else if (status.alert != 0) {
    (void)fprintf(stderr, " (alert %u%s)", status.alert,
                  status.is_alert_authenticated ? "" : ", not authenticated");
  }
  (void)fputc('\n', stderr);
  return false;
}

static bool save(void *user, itls_save_kind kind, itls_bytes bytes) {
  sensor *self = user;
  bool is_saved = posix_write_file(self->paths[kind], bytes) || complain(self->paths[kind], strerror(errno));
  self->has_saved_credential |= is_saved && kind == ITLS_SAVE_CREDENTIAL;
  return is_saved;
}

static void configure(void *user, itls_config *config) {
  const sensor *self = user;
  config->client.shows_name = self->shows_name;
  config->post_quantum = self->post_quantum;
}

static bool read_options(sensor *self, int count, char **words) {
  static const struct option OPTIONS[] = {{"enrol", required_argument, NULL, 'e'},
                                          {"renew", no_argument, NULL, 'r'},
                                          {"timeout", required_argument, NULL, 't'},
                                          {"no-clock", no_argument, NULL, 'n'},
                                          {"no-hide-name", no_argument, NULL, 's'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {"post-quantum", no_argument, NULL, 'q'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  self->config.configure = configure;
  // With "+", the options end at the first argument, so that a message may be a negative number.
  for (int option = 0; (option = getopt_long(count, words, "+", OPTIONS, NULL)) != -1;) {
    char *end = NULL;
    double seconds = option == 't' ? strtod(optarg, &end) : 0;
    if (option == 't' && *end == '\0' && seconds >= 0.001 && seconds <= MAX_TIMEOUT_SECONDS) {
      self->config.timeout_ms = (uint32_t)(seconds * 1000);
    } else if (option == 'e') {
      self->token_path = optarg;
    } else if (option == 'r') {
      self->renews = true;
    } else if (option == 'n') {
      self->config.unix_seconds = NULL;
    } else if (option == 's') {
      self->shows_name = true;
    } else if (option == 'q') {
      self->post_quantum = ITLS_POST_QUANTUM_REQUIRE;
    } else if (option == 'v') {
      self->is_verbose = true;
    } else if (option == 'h') {
      exit(fputs(USAGE, stdout) < 0);
    } else {
      return false;
    }
  }
  self->arguments = words + optind;
  int tasks = self->renews + (self->token_path != NULL);
  return tasks <= 1 && count - optind == (tasks == 1 ? 2 : 4);
}

// Tickets of streams and of datagrams are of no use to each other.
static bool choose_paths(sensor *self) {
  const char *given = self->arguments[0];
  const char *suffixes[] = {self->socket.is_udp ? ".udp.ticket" : ".ticket", ".watermark", ""};
  for (size_t kind = 0; kind < 3; kind++) {
    if (snprintf(self->paths[kind], PATH_MAX, "%s%s", given, suffixes[kind]) >= PATH_MAX) {
      return complain(given, strerror(ENAMETOOLONG));
    }
  }
  // A renewal replaces the file that a link leads to, and not the link.
  return !self->renews || realpath(given, self->paths[ITLS_SAVE_CREDENTIAL]) != NULL ||
         complain(given, strerror(errno));
}

static bool read_credential(sensor *self) {
  const char *path = self->arguments[0];
  itls_bytes file = posix_read_file(path);
  if (file.data == NULL) {
    return complain(path, strerror(errno));
  }
  if (strncmp((const char *)file.data, "iTLC", 4) == 0) {
    self->config.credential = file;
    return true;
  }
  const char *problem = self->renews
                            ? "is not compact. Renew it with `itls renew`, or convert it with `itls export`"
                            : compact_from_json(&self->config.credential, file);
  posix_free_bytes(file);
  if (problem != NULL) {
    (void)fprintf(stderr, "itls-sensor: BAD_CREDENTIAL: %s %s.\n", path, problem);
  }
  return problem == NULL;
}

static bool enrol(sensor *self) {
  if (access(self->arguments[0], F_OK) == 0) {
    return complain(self->arguments[0], strerror(EEXIST));
  }
  itls_bytes token = posix_read_file(self->token_path);
  if (token.data == NULL) {
    return complain(self->token_path, strerror(errno));
  }
  itls_fault fault = itls_device_enrol(self->context, &self->config, (const char *)token.data);
  posix_free_bytes(token);
  return report(self, fault, (itls_device_status){0}) && puts("enrolled") >= 0;
}

static bool renew(sensor *self) {
  return read_credential(self) &&
         report(self, itls_device_renew(self->context, &self->config), (itls_device_status){0}) &&
         puts(self->has_saved_credential ? "renewed" : "not due") >= 0;
}

static bool print(itls_bytes bytes) {
  return (fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size && puts("") >= 0 && fflush(stdout) == 0) ||
         complain("stdout", strerror(errno));
}

static void describe(itls_device_status status) {
  static const char *const EARLY_DATA[] = {"none", "offered", "accepted", "resent"};
  (void)fprintf(stderr, "handshake: %s, early data: %s, acknowledged: %u of %u\n",
                status.mode == ITLS_MODE_TICKET ? "ticket" : "full", EARLY_DATA[status.early_data],
                (unsigned)status.handled, (unsigned)status.sent);
}

// The message counts as a reading, which is better repeated than lost. The reply shows that it has arrived,
// so a close that fails after it is only mentioned.
static bool exchange(const sensor *self, itls_device *device) {
  itls_message message = {.bytes = itls_text(self->arguments[3]), .is_text = true, .is_idempotent = true};
  itls_message reply;
  itls_fault fault = itls_device_connect(device, &message);
  if (fault == ITLS_OK) {
    fault = itls_device_receive(device, &reply, self->config.timeout_ms);
  }
  if (!report(self, fault, itls_device_get_status(device))) {
    if (fault != ITLS_FAULT_TIMEOUT) {
      itls_device_close(device, 0);
    }
    return false;
  }
  if (!print(reply.bytes)) {
    return false;
  }
  fault = itls_device_close(device, 0);
  if (fault != ITLS_OK) {
    complain("The close failed after the reply", itls_fault_name(fault));
  }
  if (self->is_verbose) {
    describe(itls_device_get_status(device));
  }
  return true;
}

static bool send_message(sensor *self) {
  itls_device_config *config = &self->config;
  if (!read_credential(self)) {
    return false;
  }
  config->peer = self->arguments[2];
  config->watermark = posix_read_file(self->paths[ITLS_SAVE_WATERMARK]);
  if (config->watermark.data == NULL && errno != ENOENT) {
    return complain(self->paths[ITLS_SAVE_WATERMARK], strerror(errno));
  }
  config->ticket = posix_read_file(self->paths[ITLS_SAVE_TICKET]);
  itls_device *device = NULL;
  bool is_done = report(self, itls_device_new(&device, self->context, config), (itls_device_status){0}) &&
                 exchange(self, device);
  itls_device_free(device);
  return is_done;
}

static bool run(sensor *self) {
  const char *url = self->arguments[1];
  bool calls_service = self->renews || self->token_path != NULL;
  if (!posix_transport(&self->config.transport, &self->socket, url) ||
      (calls_service && self->socket.is_udp)) {
    return complain(url, calls_service ? "The URL must be tcp://HOST:PORT."
                                       : "The URL must be tcp://HOST:PORT or udp://HOST:PORT.");
  }
  self->socket.timeout_ms = self->config.timeout_ms;
  itls_fault fault = itls_init();
  if (fault == ITLS_OK) {
    fault = itls_context_new(&self->context, &(itls_context_config){.random = posix_random});
  }
  if (!report(self, fault, (itls_device_status){0}) || !choose_paths(self)) {
    return false;
  }
  if (calls_service) {
    return self->renews ? renew(self) : enrol(self);
  }
  return send_message(self);
}

int main(int count, char **words) {
  sensor self = {.config = {.user = &self,
                            .uptime_ms = posix_uptime_ms,
                            .unix_seconds = posix_unix_seconds,
                            .save = save,
                            .timeout_ms = 10000,
                            .max_message_size = MAX_MESSAGE_SIZE}};
  if (!read_options(&self, count, words)) {
    (void)fputs(USAGE, stderr);
    return EXIT_FAILURE;
  }
  bool is_done = run(&self);
  itls_context_free(self.context);
  posix_free_bytes(self.config.credential);
  posix_free_bytes(self.config.ticket);
  posix_free_bytes(self.config.watermark);
  return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
