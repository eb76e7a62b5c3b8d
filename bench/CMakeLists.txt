# Each bench/NAME.c is the program bench/NAME in the build folder, for a script here to time.

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench_${name} PRIVATE stochopt_static)
endforeach()
target_include_directories(bench_bandwidth PRIVATE ${PROJECT_SOURCE_DIR}/src) # it times kernels, which are not public
