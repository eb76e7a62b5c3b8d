# Draws the race's speed-ups from its Markdown table:
#
#     gnuplot -c bench/chart.gp race.md docs/images/race.svg

if (ARGC != 2) { print "usage: gnuplot -c chart.gp TABLE.md CHART.svg"; exit status 2 }

set datafile separator "|"
speed_up(row) = real(trim(strcol(6))[1:strlen(trim(strcol(6))) - 1])
stats ARG1 skip 2 using (speed_up(0)) nooutput

set terminal svg size 760, 90 + 32 * STATS_records font "sans-serif,13" background "white" noenhanced
set output ARG2
set title "Speed-up over the fastest peer, to within 1e-4 of the optimum"
set border 1 linecolor "#666666"
set xrange [0:1.55 * STATS_max]
set yrange [STATS_records - 0.4:-0.6]
set xtics nomirror format "%g×"
set ytics scale 0
unset key
set arrow from 1, graph 0 to 1, graph 1 nohead dashtype 2 linecolor "#666666" front

plot ARG1 skip 2 using (0):0:(0):(speed_up(0)):($0 - 0.33):($0 + 0.33):ytic(trim(strcol(2))) \
         with boxxyerror fillstyle solid noborder fillcolor "#2b6cb0", \
     ARG1 skip 2 using (speed_up(0)):0:(sprintf("%.1f× %s", speed_up(0), trim(strcol(4)))) with labels left offset 0.5, 0
