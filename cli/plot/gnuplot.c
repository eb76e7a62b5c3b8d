#include "plot/gnuplot.h"

#include <errno.h>
#include <jansson.h>
#include <spawn.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "message.h"
#include "output.h"

#define WORD_JOINER "\xe2\x81\xa0" /* draws as nothing */

extern char **environ; /* NOLINT(readability-redundant-declaration): only some C libraries declare it */

static FILE *temporary() {
    FILE *file = tmpfile();
    if (!file) fail(EXIT_FAILURE, "cannot make a temporary file for the plot: %s", strerror(errno));
    return file;
}

static void restart(FILE *file) {
    if (fseek(file, 0, SEEK_SET) != 0) fail(EXIT_FAILURE, "cannot write the plot: %s", strerror(errno));
}

static bool ends_with(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

FILE *begin_script(const char *path, int width, int height) {
    FILE *script = temporary();
    fprintf(script, "set encoding utf8\nset terminal %s size %d,%d noenhanced dashlength 0.5 background '#ffffff'\n",
            ends_with(path, ".png") ? "pngcairo font 'sans,10'" : "svg font 'sans-serif,13'", width, height);
    return script;
}

[[noreturn]] static void fail_as_gnuplot_did(FILE *complaints) {
    char line[256], last[256] = "it gave no reason";
    restart(complaints);
    while (fgets(line, sizeof line, complaints)) {
        const char *text = line + strspn(line, " \t\n");
        if (*text) snprintf(last, sizeof last, "%.*s", (int)strcspn(text, "\n"), text);
    }
    fail(EXIT_FAILURE, "gnuplot failed: %s", last);
}

/* gnuplot gets no file name, since it hands some to a shell. Closes the script, and returns the picture. */
static FILE *run_gnuplot(FILE *script) {
    FILE *streams[] = {script, temporary(), temporary()};
    restart(script);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) posix_spawn_file_actions_adddup2(&actions, fileno(streams[i]), i);
    char program[] = "gnuplot", no_start_up_file[] = "--default-settings";
    pid_t child;
    const int failure =
        posix_spawnp(&child, program, &actions, nullptr, (char *[]){program, no_start_up_file, nullptr}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure) {
        fail(EXIT_FAILURE, "--plot needs gnuplot (%s): run 'apt install gnuplot-nox' or 'brew install gnuplot'",
             strerror(failure));
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (status != 0) fail_as_gnuplot_did(streams[2]);
    fclose(script);
    fclose(streams[2]);
    return streams[1];
}

void render(FILE *script, const char *path) {
    FILE *picture = run_gnuplot(script), *file = create_file(path);
    restart(picture);
    for (int byte; (byte = getc_unlocked(picture)) != EOF;) putc_unlocked(byte, file);
    fclose(picture);
    finish_file(file, path);
}

/* Every ASCII character goes as an octal code. gnuplot runs backquotes inside double quotes, and loses its place in
 * single ones that begin with a doubled quote. */
void put_quoted(const char *text, int most, FILE *script) {
    json_t *valid = json_string(text); /* a file's name need not be UTF-8 */
    fputc('"', script);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if ((*c & 0xc0) != 0x80 && most-- == 0) {
            fputs("…", script);
            break;
        }
        if (*c < 0x80) {
            fprintf(script, "\\%03o", *c < ' ' || *c == 0x7f ? ' ' : *c);
        } else {
            fputc(valid ? *c : '?', script);
        }
        /* gnuplot reads \U+ and &#x as the codes of characters. */
        if ((*c == '\\' && c[1] == 'U') || (*c == '&' && c[1] == '#')) fputs(WORD_JOINER, script);
    }
    fputc('"', script);
    json_decref(valid);
}

void check_picture(const char *path) {
    if (!ends_with(path, ".svg") && !ends_with(path, ".png"))
        fail(EXIT_USAGE, "--plot needs a name that ends in .svg or .png, not '%s'", path);
    fclose(run_gnuplot(begin_script(path, 100, 100)));
}
