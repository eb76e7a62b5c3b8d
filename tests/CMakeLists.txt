# Each tests/<folder>/test_*.c is one cmocka program. Those named test_*_isa.c run once per instruction set.

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_support PUBLIC TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
set(skipped 77)
target_compile_definitions(test_support PRIVATE SKIPPED=${skipped})
target_link_libraries(test_support PUBLIC stochopt_static PkgConfig::cmocka)

file(GLOB programs CONFIGURE_DEPENDS */test_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(name MATCHES "_isa$")
    foreach(isa ${STOCHOPT_ISAS})
      add_test(NAME ${name}_${isa} COMMAND ${name})
      set_tests_properties(${name}_${isa} PROPERTIES ENVIRONMENT STOCHOPT_ISA=${isa} SKIP_RETURN_CODE ${skipped})
    endforeach()
  else()
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()

set(fuzz_targets fuzz/loaders.c fuzz/readers.c fuzz/scripts.c fuzz/use.c)
target_sources(test_mutations PRIVATE ${fuzz_targets})
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/libfuzzer.c ${fuzz_targets}) # links only with clang
target_link_libraries(fuzzer PRIVATE test_support -fsanitize=fuzzer)

add_library(jobs STATIC stress/jobs.c)
target_link_libraries(jobs PUBLIC test_support)
target_link_libraries(test_locale PRIVATE jobs)

set(wrapped malloc calloc realloc posix_memalign strdup free mmap mremap munmap fopen fdopen pthread_create)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(test_allocation PRIVATE ${wrapped})
target_sources(test_allocation PRIVATE stress/shortage.c)
target_link_libraries(test_allocation PRIVATE jobs)
if(APPLE) # whose linker cannot wrap
  set_target_properties(test_allocation PROPERTIES EXCLUDE_FROM_ALL ON)
  set_tests_properties(test_allocation PROPERTIES DISABLED ON)
endif()

# Too slow for every run: see the Makefile.
foreach(name threads huge_matrix)
  add_executable(${name} EXCLUDE_FROM_ALL stress/${name}.c)
  target_link_libraries(${name} PRIVATE jobs)
endforeach()

# tests/install builds this against the installed tree. It is here so that clang-tidy knows its flags.
add_library(installed_user OBJECT EXCLUDE_FROM_ALL install/user/fit.c)
target_link_libraries(installed_user PRIVATE stochopt_static)
