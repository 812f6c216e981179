// Preloaded under qemu, and in each native program that the emulated one starts, such as a shell.
// It runs the target's programs through qemu, as binfmt_misc would, and hands itself on.
// After vfork only the stack is safe to use.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME "libwheelyard_exec.so"
enum { QEMU, SYSROOT, FOLDERS, WARNINGS, KEPT, SIZE = 4 * PATH_MAX };
static const char *const names[KEPT] = {"WHEELYARD_QEMU=", "WHEELYARD_SYSROOT=",
                                        "WHEELYARD_HOOKS=", "TEST_WARNINGS_OUTPUT_FILE="};
static char *kept[KEPT];
static __typeof__(execve) *real_execve;
static __typeof__(posix_spawn) *real_spawn;
static __typeof__(system) *real_system;
static __typeof__(popen) *real_popen;

typedef struct {
  pid_t *pid;
  const posix_spawn_file_actions_t *actions;
  const posix_spawnattr_t *attributes;
} Spawn;

static char *find(char *const *env, const char *name) {
  for (; env && *env; ++env)
    if (!strncmp(*env, name, strlen(name))) return *env;
  return NULL;
}

static char *value_of(char *entry) { return entry ? strchr(entry, '=') + 1 : ""; }

__attribute__((constructor)) static void remember(void) {
  real_execve = dlsym(RTLD_NEXT, "execve");
  real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  real_system = dlsym(RTLD_NEXT, "system");
  real_popen = dlsym(RTLD_NEXT, "popen");
  for (int i = 0; i < KEPT; ++i)
    if ((kept[i] = find(environ, names[i]))) kept[i] = strdup(kept[i]);
}

// The entry of a list such as LD_PRELOAD, with `ours` in it.
static char *with(char *const *env, const char *name, const char *ours, char *buffer) {
  char *entry = find(env, name), *value = value_of(entry);
  if (entry && strstr(value, ours)) return entry;
  int size = snprintf(buffer, SIZE, "%s%s%s%s", name, value, *value ? ":" : "", ours);
  return size < SIZE ? buffer : entry;
}

// A static program cannot be preloaded, so a program that it starts would fail.
static void report_static(const char *path) {
  if (strstr(path, "/ldconfig") || strstr(path, "/qemu-execve-")) return;
  int file = open(value_of(kept[WARNINGS]), O_WRONLY | O_APPEND | O_CREAT, 0644);
  if (file < 0) return;
  dprintf(file, "wheelyard: not emulated: %s\n", path);
  close(file);
}

static int is_for_target(const char *path) {
  Elf64_Ehdr header;
  Elf64_Phdr segment;
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), has_loader = 0;
  if (file < 0) return 0;
  int is_elf = read(file, &header, sizeof header) == sizeof header && !memcmp(&header, ELFMAG, 4);
  for (int i = 0; is_elf && i < header.e_phnum; ++i)
    if (pread(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment) > 0)
      has_loader |= segment.p_type == PT_INTERP;
  close(file);
  if (is_elf && header.e_machine != TARGET && !has_loader) report_static(path);
  return is_elf && header.e_machine == TARGET && !access(path, X_OK);
}

static int count(char *const *words) {
  int found = 0;
  while (words && words[found]) ++found;
  return found;
}

// Returns an error number, as posix_spawn does.
static int start(const char *path, char *const *argv, char *const *env, const Spawn *spawn) {
  if (!real_execve) remember();
  char preload[SIZE], libraries[SIZE], *words[count(argv) + 7], *all[count(env) + KEPT + 3];
  if (kept[QEMU]) {
    char **end = all;
    for (int i = 0; i < count(env); ++i)
      if (strncmp(env[i], "LD_PRELOAD=", 11) && strncmp(env[i], "LD_LIBRARY_PATH=", 16))
        *end++ = env[i];
    for (int i = 0; i < KEPT; ++i)
      if (kept[i] && !find(env, names[i])) *end++ = kept[i];
    *end++ = with(env, "LD_PRELOAD=", NAME, preload);
    *end++ = with(env, "LD_LIBRARY_PATH=", value_of(kept[FOLDERS]), libraries);
    *end = NULL;
    env = all;
  }
  if (kept[QEMU] && is_for_target(path) && count(argv)) {
    char *first[] = {value_of(kept[QEMU]), "-L", value_of(kept[SYSROOT]), "-0", *argv, (char *)path};
    memcpy(mempcpy(words, first, sizeof first), argv + 1, count(argv) * sizeof *argv);
    path = *words, argv = words;
  }
  if (spawn) return real_spawn(spawn->pid, path, spawn->actions, spawn->attributes, argv, env);
  real_execve(path, argv, env);
  return errno;
}

static int search(const char *name, char *const *argv, char *const *env, const Spawn *spawn) {
  char found[PATH_MAX], *words[count(argv) + 3];
  const char *rest = strchr(name, '/') ? NULL : getenv("PATH") ?: "/bin:/usr/bin";
  int error = ENOENT;
  do {
    int size = rest ? strcspn(rest, ":") : 0;
    snprintf(found, sizeof found, "%.*s%s%s", size, rest ?: "", size ? "/" : "", name);
    rest = rest && rest[size] ? rest + size + 1 : NULL;
    if (access(found, F_OK)) continue;
    if ((error = start(found, argv, env, spawn)) == ENOEXEC && !spawn && count(argv)) {
      words[0] = "/bin/sh", words[1] = found;  // A script without a first line.
      memcpy(words + 2, argv + 1, count(argv) * sizeof *argv);
      return start(*words, words, env, NULL);
    }
    if (error != EACCES) return error;
  } while (rest);
  return error;
}

static int fail(int error) { return errno = error, -1; }

int execve(const char *path, char *const argv[], char *const env[]) {
  return fail(start(path, argv, env, NULL));
}
int execvpe(const char *name, char *const argv[], char *const env[]) {
  return fail(search(name, argv, env, NULL));
}
int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }
int execvp(const char *name, char *const argv[]) { return execvpe(name, argv, environ); }

#define WITH_LIST(function, callee, env)                    \
  int function(const char *path, const char *first, ...) {  \
    va_list rest;                                           \
    int size = 1;                                           \
    for (va_start(rest, first); va_arg(rest, char *);) ++size; \
    va_end(rest);                                           \
    char *argv[size + 1];                                   \
    argv[0] = (char *)first;                                \
    va_start(rest, first);                                  \
    for (int i = 1; i <= size; ++i) argv[i] = va_arg(rest, char *); \
    char *const *variables = env;                           \
    va_end(rest);                                           \
    return callee(path, argv, variables);                   \
  }
WITH_LIST(execl, execve, environ)
WITH_LIST(execlp, execvpe, environ)
WITH_LIST(execle, execve, va_arg(rest, char *const *))

#define SPAWN(function, callee)                                                             \
  int function(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,     \
               const posix_spawnattr_t *attributes, char *const argv[], char *const env[]) { \
    return callee(path, argv, env, &(Spawn){pid, actions, attributes});                     \
  }
SPAWN(posix_spawn, start)
SPAWN(posix_spawnp, search)

// glibc starts their shell without calling the functions above.
static void restore(void) {
  char buffer[SIZE];
  if (!real_execve) remember();
  if (!kept[QEMU]) return;
  for (int i = 0; i < KEPT; ++i)
    if (kept[i] && !find(environ, names[i])) putenv(kept[i]);
  setenv("LD_PRELOAD", value_of(with(environ, "LD_PRELOAD=", NAME, buffer)), 1);
  const char *folders = value_of(kept[FOLDERS]);
  setenv("LD_LIBRARY_PATH", value_of(with(environ, "LD_LIBRARY_PATH=", folders, buffer)), 1);
}
int system(const char *command) { return restore(), real_system(command); }
FILE *popen(const char *command, const char *mode) { return restore(), real_popen(command, mode); }
