foreach(layer base optim linear io)
  add_layer(${layer})
endforeach()
foreach(isa ${STOCHOPT_ISAS})
  target_compile_options(sto_linear_${isa} PRIVATE -ffp-contract=fast) # strict C would leave fused multiply-add unused
endforeach()

function(add_public_library target kind file_name)
  add_library(${target} ${kind} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} LINKER_LANGUAGE C
                                             ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PUBLIC Threads::Threads m)
endfunction()

set(all_objects ${base_objects} ${optim_objects} ${linear_objects} ${io_objects})
add_public_library(stochopt_static STATIC stochopt ${all_objects})
if(STOCHOPT_PYTHON)
  return()
endif()

add_public_library(stochopt_shared SHARED stochopt ${all_objects})
set_target_properties(stochopt_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# sto_optimizer and sto_minimize alone, with no BLAS.
add_public_library(stochopt_optim STATIC stochopt_optim ${base_objects} ${optim_objects})

find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED openblas)
target_compile_definitions(sto_linear PRIVATE STO_LINKED_OPENBLAS)
target_link_libraries(stochopt_shared PRIVATE ${OpenBLAS_LINK_LIBRARIES})
target_link_libraries(stochopt_static PRIVATE ${OpenBLAS_LINK_LIBRARIES})
