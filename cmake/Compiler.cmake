# Compiler settings for every target.

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "stochopt needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but ${CMAKE_C_COMPILER} is version "
                      "${CMAKE_C_COMPILER_VERSION}. Name a newer compiler in CC, and use a new build folder.")
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wmissing-prototypes -Wvla)
# These let sums, roots and selects vectorise, and change no result.
add_compile_options(-fno-math-errno -fno-trapping-math -fopenmp-simd)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  add_compile_options(-Wno-pass-failed) # a loop that it does not vectorise is still right
endif()

set(CMAKE_COMPILE_WARNING_AS_ERROR ${STOCHOPT_WERROR})
if(STOCHOPT_SANITIZE)
  add_compile_options(-fsanitize=${STOCHOPT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${STOCHOPT_SANITIZE})
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    # Unlike gcc's, clang's check also stops at NULL + 0, the end of an empty array.
    add_compile_options(-fno-sanitize=pointer-overflow)
  endif()
endif()

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
