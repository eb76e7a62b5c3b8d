/* Running gnuplot, with the user's text kept as text. */
#ifndef CLI_PLOT_GNUPLOT_H
#define CLI_PLOT_GNUPLOT_H

#include <stdio.h>

/* Fails unless gnuplot is there, and can draw the format that `path` ends with. */
void check_picture(const char *path);

/* Starts a gnuplot script for a picture of this size, in the format that `path` ends with. */
FILE *begin_script(const char *path, int width, int height);

/* Runs the script, closes it, and writes the picture. */
void render(FILE *script, const char *path);

/* A gnuplot string that draws as `text`, cut to `most` characters. Nothing in it is run. */
void put_quoted(const char *text, int most, FILE *script);

#endif
