/* Progressive loss and regret along a stream. */
#include "plot/chart.h"
#include "plot/views.h"

static panel panel_of(const json_t *rows, const char *label, const char *column) {
    return (panel){.x_label = "rows",
                   .y_label = label,
                   .log_x = true,
                   .count = 1,
                   .lines = {{label, rows, "rows", column, nullptr}}};
}

void show_stream(const arguments *given, json_t *rows) {
    write_trace(given->trace, rows);
    if (!given->plot || json_array_size(rows) == 0) return;
    panel panels[] = {panel_of(rows, "progressive", "progressive_loss"), panel_of(rows, "regret", "regret"),
                      panel_of(rows, "average regret", "average_regret")};
    panels->y_label = "loss";
    panels->legend = LEGEND_ABOVE;
    panels->lines[panels->count++] = (line){"recent", rows, "rows", "recent_loss", nullptr};
    const bool regret = json_is_number(json_object_get(json_array_get(rows, json_array_size(rows) - 1), "regret"));
    draw_panels(given->plot, given->data[0], panels, regret ? 3 : 1);
}
