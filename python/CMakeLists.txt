find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)

file(GLOB sources CONFIGURE_DEPENDS binding/*.c)
Python_add_library(_core MODULE USE_SABI 3.11 ${sources})
target_link_libraries(_core PRIVATE stochopt_static ${CMAKE_DL_LIBS})
if(NOT APPLE)
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core LIBRARY DESTINATION stochopt COMPONENT python)

# The build folder is a working package too: put <build>/python on PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/stochopt)
set_target_properties(_core PROPERTIES SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stochopt stochopt/*.py)
file(MAKE_DIRECTORY ${package})
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stochopt/${module} ${package}/${module} SYMBOLIC)
endforeach()
