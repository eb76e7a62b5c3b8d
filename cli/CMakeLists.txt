find_package(PkgConfig REQUIRED)
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET jansson zlib liblzma libzstd)
find_package(BZip2 REQUIRED)
find_package(Iconv REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources alone.c mpi/workers.c)
add_library(cli_objects OBJECT ${sources})
target_include_directories(cli_objects PUBLIC .)
target_link_libraries(cli_objects PUBLIC stochopt_static PkgConfig::cli_libraries BZip2::BZip2 Iconv::Iconv)

# The two programs differ only in how they find their fellow workers.
function(add_program target file_name workers)
  add_executable(${target} ${workers})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE cli_objects ${ARGN})
endfunction()

add_program(stochopt_cli stochopt alone.c)
if(STOCHOPT_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  add_program(stochopt_mpi stochopt-mpi mpi/workers.c MPI::MPI_C)
endif()
