# Each example is a test: it exits with 0 when its answer is right.

foreach(name least_squares constrained network)
  add_executable(example_${name} ${name}.c)
  target_link_libraries(example_${name} PRIVATE stochopt_optim)
endforeach()
add_test(NAME example_least_squares COMMAND example_least_squares)
add_test(NAME example_constrained COMMAND example_constrained)

find_package(ZLIB REQUIRED)
target_link_libraries(example_network PRIVATE ZLIB::ZLIB)

# A short run, on 3,000 images, which must reach 70%. With no arguments the example makes the full run.
set(STOCHOPT_FASHION /usr/share/datasets/fashion-mnist CACHE PATH "The folder that holds Fashion-MNIST")
add_test(NAME example_network COMMAND example_network ${STOCHOPT_FASHION} 3000 0.70)
set_tests_properties(example_network PROPERTIES SKIP_RETURN_CODE 77)

add_executable(example_serve serve.c)
target_link_libraries(example_serve PRIVATE stochopt_static)
add_test(NAME example_serve COMMAND example_serve)

add_executable(example_portfolio portfolio.c)
target_link_libraries(example_portfolio PRIVATE stochopt_static)

# The known growths on the NYSE data of Cover and of Helmbold et al.
add_test(NAME example_portfolio
         COMMAND sh -c [[[ -n "$STOCHOPT_TEST_DATA" ] || exit 77
                         "$@" "$STOCHOPT_TEST_DATA/portfolio/nyse_o_relatives.csv" 2>&1 >/dev/null |
                         grep 'uniform 27.08, best stock 54.14, best mix 250.6']]
                 sh ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:example_portfolio>)
set_tests_properties(example_portfolio PROPERTIES SKIP_RETURN_CODE 77)
