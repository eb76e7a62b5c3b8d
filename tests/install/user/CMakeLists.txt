# A user's project, which knows only the installed tree.

cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES C CXX)
find_package(stochopt 0.2 REQUIRED)

configure_file(fit.c fit.cpp COPYONLY)
foreach(library stochopt static)
  add_executable(c_${library} fit.c)
  add_executable(cpp_${library} fit.cpp)
  target_link_libraries(c_${library} PRIVATE stochopt::${library})
  target_link_libraries(cpp_${library} PRIVATE stochopt::${library})
endforeach()

add_executable(least_squares ../../../examples/least_squares.c)
target_link_libraries(least_squares PRIVATE stochopt::optim)
