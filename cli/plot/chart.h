/* Pictures of lines and bars. */
#ifndef CLI_PLOT_CHART_H
#define CLI_PLOT_CHART_H

#include "plot/files.h"

enum { MOST_LINES = STO_MOST_RUNS, DISTINCT_COLOURS = 7 };

/* Two columns of some rows. Lines take their colours by position, so that panels agree. */
typedef struct line {
    const char *name;
    const json_t *rows;
    const char *x, *y;
    const char *spread; /* the column of its error bars, or null */
} line;

typedef enum legend { LEGEND_NONE, LEGEND_ABOVE, LEGEND_BESIDE } legend;

typedef struct panel {
    const char *x_label, *y_label;
    bool log_x, log_y;
    double floor, ceiling; /* that a logarithmic y axis does not pass */
    legend legend;         /* LEGEND_BESIDE is at the right of the picture */
    const sto_map *map;    /* contours to draw under the lines, or null */
    double chosen_x;       /* marked by an upright line if it is above 0 */
    int count;
    line lines[MOST_LINES];
} panel;

/* Side by side. `subject` is the file that the title names. It and the names may be the user's text. */
void draw_panels(const char *path, const char *subject, const panel *panels, int count);

/* A group of bars for each name in the column "feature", with a bar for each line's y. */
void draw_bars(const char *path, const char *subject, const panel *bars);

#endif
