#include "plot/chart.h"

#include <math.h>
#include <string.h>

#include "plot/gnuplot.h"

enum { PANEL_WIDTH = 420, AXIS_WIDTH = 85, HEIGHT = 400, TOP = 50, BOTTOM = 55, ROW_HEIGHT = 20, LETTER_WIDTH = 8 };
enum { LONGEST_NAME = 44, LONGEST_TITLE = 70, MOST_POINTS = 1500, MOST_MARKED = 100, CONTOURS = 12 };

/* Okabe and Ito's colours, without the yellow that is faint on white. Dashes and marks tell further lines apart. */
static const char *const COLOURS[DISTINCT_COLOURS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                      "#e69f00", "#56b4e9", "#000000"};
static const int MARKS[] = {7, 5, 9, 11, 13, 6, 4, 8, 10, 12};
enum { MARK_COUNT = sizeof MARKS / sizeof *MARKS };

static double cell(const line *drawn, size_t row, const char *key) {
    const json_t *value = json_object_get(json_array_get(drawn->rows, row), key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void put_command(const char *verb, const char *text, int most, const char *rest, FILE *script) {
    fprintf(script, "%s ", verb);
    put_quoted(text, most, script);
    fprintf(script, " %s", rest);
}

static int name_width(const char *name) { return LETTER_WIDTH * (int)fmin((double)strlen(name), LONGEST_NAME + 1); }

static int legend_width(const panel *shown) {
    int width = shown->map ? 60 + name_width("optimum") : 0;
    for (int i = 0; i < shown->count && shown->legend == LEGEND_BESIDE; i++)
        width = (int)fmax(width, 60 + name_width(shown->lines[i].name));
    return width;
}

/* ---- The frame ---- */

typedef struct canvas {
    FILE *script;
    double width, height;
} canvas;

static canvas begin_canvas(const char *path, const char *subject, int width, int height) {
    FILE *script = begin_script(path, width, height);
    fprintf(script, "set border 3 lc rgb '#555555'\nset tics nomirror out scale 0.5\nset datafile missing 'nan'\n");
    fprintf(script, "set tmargin at screen %g\nset bmargin at screen %g\n", 1 - (double)TOP / height,
            (double)BOTTOM / height);
    const char *slash = strrchr(subject, '/');
    put_command("set multiplot title", slash ? slash + 1 : subject, LONGEST_TITLE, "noenhanced\n", script);
    return (canvas){script, width, height};
}

static void place(canvas on, const panel *shown, int left, int right, int legend_left) {
    fprintf(on.script, "set lmargin at screen %g\nset rmargin at screen %g\n", left / on.width, right / on.width);
    put_command("set xlabel", shown->x_label, LONGEST_NAME, "\n", on.script);
    put_command("set ylabel", shown->y_label, LONGEST_NAME, "\n", on.script);
    fputs(shown->legend == LEGEND_NONE ? "unset key\n" : "set key Left reverse samplen 3 noenhanced ", on.script);
    if (shown->legend == LEGEND_ABOVE) fputs("at graph 0.5, 1 center bottom horizontal\n", on.script);
    if (shown->legend == LEGEND_BESIDE)
        fprintf(on.script, "at screen %g, %g left top vertical\n", legend_left / on.width, 1 - TOP / on.height);
}

static void end_canvas(canvas on, const char *path) {
    fputs("unset multiplot\n", on.script);
    render(on.script, path);
}

/* ---- Lines ---- */

static void set_log_range(const panel *shown, FILE *script) {
    double low = shown->ceiling, high = shown->floor;
    for (const line *drawn = shown->lines; drawn < shown->lines + shown->count; drawn++) {
        for (size_t row = 0; row < json_array_size(drawn->rows); row++) {
            low = fmin(low, fmax(cell(drawn, row, drawn->y), shown->floor));
            high = fmax(high, fmin(cell(drawn, row, drawn->y), shown->ceiling));
        }
    }
    const double bottom = floor(log10(low)), top = fmax(ceil(log10(high)), bottom + 1);
    fprintf(script, "set logscale y\nset format y '%%.0e'\nset yrange [1e%.0f:1e%.0f]\n", bottom, top);
}

static void set_axes(const panel *shown, FILE *script) {
    fputs(
        "unset logscale\nunset arrow\nset autoscale\nset format '%g'\nset xtics autofreq\nunset mxtics\nunset mytics\n"
        "set grid lt 1 lc rgb '#e8e8e8'\n",
        script);
    fputs(shown->log_x ? "set logscale x\n" : "set autoscale xfix\n", script);
    if (shown->log_y) set_log_range(shown, script);
    if (shown->chosen_x > 0) {
        fprintf(script, "set arrow from %.17g, graph 0 to %.17g, graph 1 nohead dt 2 lc rgb '#555555'\n",
                shown->chosen_x, shown->chosen_x);
    }
}

/* gnuplot would crowd a linear axis with long numbers. */
static void space_x_tics(const panel *shown, FILE *script) {
    double low = INFINITY, high = -INFINITY;
    for (const line *drawn = shown->lines; drawn < shown->lines + shown->count; drawn++) {
        for (size_t row = 0; row < json_array_size(drawn->rows); row++)
            low = fmin(low, cell(drawn, row, drawn->x)), high = fmax(high, cell(drawn, row, drawn->x));
    }
    if (shown->map) low = shown->map->low[0], high = shown->map->high[0];
    if (!(high > low)) {
        fprintf(script, "set xrange [%.17g:%.17g]\n", low > 0 ? low / 2 : 0, low > 0 && isfinite(low) ? 2 * low : 1);
    } else if (!shown->log_x) {
        const double least = (high - low) / 5, unit = pow(10, floor(log10(least)));
        fprintf(script, "set xtics %g\n",
                unit * (least <= unit       ? 1
                        : least <= 2 * unit ? 2
                        : least <= 5 * unit ? 5
                                            : 10));
    }
}

/* A long line keeps evenly spaced rows, with its first and last. Zero has no logarithm, so it goes under the floor. */
static void put_points(const panel *shown, int index, FILE *script) {
    const line *drawn = &shown->lines[index];
    const size_t rows = json_array_size(drawn->rows), kept = rows < MOST_POINTS ? rows : MOST_POINTS;
    fprintf(script, "$line%d << END\n", index);
    for (size_t i = 0; i < kept; i++) {
        const size_t row = i == 0 ? 0 : i * (rows - 1) / (kept - 1);
        const double y = cell(drawn, row, drawn->y);
        if (isnan(y)) continue;
        fprintf(script, "%.17g %.17g %.17g\n", cell(drawn, row, drawn->x),
                shown->log_y && y <= 0 ? shown->floor / 10 : y, drawn->spread ? cell(drawn, row, drawn->spread) : 0);
    }
    fputs("END\n", script);
}

static void put_style(const panel *shown, int index, FILE *script) {
    const line *drawn = &shown->lines[index];
    const size_t rows = json_array_size(drawn->rows);
    fprintf(script, "$line%d using %s", index, drawn->spread ? "1:2:3 with yerrorlines" : "1:2 with linespoints");
    if (!drawn->spread)
        fprintf(script, " pi %zu",
                shown->map && rows <= MOST_MARKED ? 1 : 1 + (rows < MOST_POINTS ? rows : MOST_POINTS) / 12);
    fprintf(script, " lc rgb '%s' dt %d lw %g pt %d ps 0.6", COLOURS[index % DISTINCT_COLOURS],
            1 + index / DISTINCT_COLOURS, shown->map ? 1.2 : 1.8, MARKS[index % MARK_COUNT]);
    put_command(" title", drawn->name, LONGEST_NAME, "noenhanced, ", script);
}

/* Near an optimum the root of the distance is a cone, which a coarse grid follows well. */
static void put_contours(const sto_map *map, FILE *script) {
    double highest = 0;
    fputs("$grid << END\n", script);
    for (int64_t at = 0; at < map->side * map->side; at++) {
        const int64_t row = at / map->side, column = at % map->side;
        const double height = sqrt(fmin(map->distances[at], 1e60)), last = (double)(map->side - 1);
        fprintf(script, "%.17g %.17g %.9g\n%s", map->low[0] + (map->high[0] - map->low[0]) * (double)column / last,
                map->low[1] + (map->high[1] - map->low[1]) * (double)row / last, height,
                column == map->side - 1 ? "\n" : "");
        highest = fmax(highest, height);
    }
    fputs("END\nset contour base\nunset surface\nset cntrparam levels discrete 0", script);
    for (int i = 1; i <= CONTOURS; i++) fprintf(script, ", %g", highest * pow(i / (CONTOURS + 1.0), 2));
    fputs("\nset table $contours\nsplot $grid\nunset table\nunset contour\nunset grid\n", script);
    fprintf(script, "set xrange [%.17g:%.17g]\nset yrange [%.17g:%.17g]\n", map->low[0], map->high[0], map->low[1],
            map->high[1]);
    fprintf(script, "$optimum << END\n%.17g %.17g\nEND\n", map->optimum[0], map->optimum[1]);
}

static void put_panel(const panel *shown, FILE *script) {
    set_axes(shown, script);
    if (shown->map) put_contours(shown->map, script);
    space_x_tics(shown, script);
    for (int i = 0; i < shown->count; i++) put_points(shown, i, script);
    fputs(shown->map ? "plot $contours using 1:2 with lines lc rgb '#c8c8c8' notitle, " : "plot ", script);
    for (int i = 0; i < shown->count; i++) put_style(shown, i, script);
    fputs(shown->map ? "$optimum with points pt 2 ps 1.5 lw 2 lc rgb '#000000' title 'optimum'\n" : "\n", script);
}

void draw_panels(const char *path, const char *subject, const panel *panels, int count) {
    int beside = 20, lines = 0;
    for (const panel *each = panels; each < panels + count; each++) {
        beside += legend_width(each);
        lines = (int)fmax(lines, each->count);
    }
    const int right = count * PANEL_WIDTH;
    const canvas on = begin_canvas(path, subject, right + beside, (int)fmax(HEIGHT, TOP + BOTTOM + ROW_HEIGHT * lines));
    for (int i = 0; i < count; i++) {
        place(on, &panels[i], i * PANEL_WIDTH + AXIS_WIDTH, (i + 1) * PANEL_WIDTH - 10, right + 5);
        put_panel(&panels[i], on.script);
    }
    end_canvas(on, path);
}

/* ---- Bars ---- */

static const char *group_name(const panel *bars, size_t row) {
    return json_string_value(json_object_get(json_array_get(bars->lines->rows, row), "feature"));
}

/* A name is a label, since gnuplot would take a tic's for a format. */
static void put_bars(const panel *bars, size_t groups, FILE *script) {
    const double thickness = 0.8 / bars->count;
    fprintf(script, "unset ytics\nset yrange [%g:-0.6]\nset grid xtics lt 1 lc rgb '#e8e8e8'\n",
            fmax((double)groups, 1) - 0.4);
    fputs("set style fill solid noborder\nset yzeroaxis lt 1 lc rgb '#555555'\n", script);
    if (groups == 0) fputs("set xrange [-1:1]\n", script);
    for (size_t row = 0; row < groups; row++) {
        put_command("set label", group_name(bars, row), LONGEST_NAME, "noenhanced right", script);
        fprintf(script, " at graph -0.02, first %zu\n", row);
    }
    for (int i = 0; i < bars->count; i++) {
        fprintf(script, "$bars%d << END\n", i);
        for (size_t row = 0; row < groups; row++)
            fprintf(script, "%.17g %g\n", cell(&bars->lines[i], row, bars->lines[i].y),
                    (double)row - 0.4 + (i + 0.5) * thickness);
        fputs("END\n", script);
    }
    fputs("plot ", script);
    for (int i = 0; i < bars->count; i++) {
        fprintf(script, "$bars%d using ($1/2):2:(abs($1/2)):(%g) with boxxyerror lc rgb '%s'", i, thickness / 2,
                COLOURS[i % DISTINCT_COLOURS]);
        put_command(" title", bars->lines[i].name, LONGEST_NAME, "noenhanced, ", script);
    }
    fputc('\n', script);
}

void draw_bars(const char *path, const char *subject, const panel *bars) {
    const size_t groups = json_array_size(bars->lines->rows);
    int left = AXIS_WIDTH;
    for (size_t row = 0; row < groups; row++) left = (int)fmax(left, 30 + name_width(group_name(bars, row)));
    const int right = left + PANEL_WIDTH, rows_height = (int)groups * (ROW_HEIGHT + 4 * (bars->count - 1));
    const canvas on = begin_canvas(path, subject, right + 20 + legend_width(bars),
                                   TOP + BOTTOM + (int)fmax(rows_height, 8 * ROW_HEIGHT));
    place(on, bars, left, right, right + 10);
    put_bars(bars, groups, on.script);
    end_canvas(on, path);
}
