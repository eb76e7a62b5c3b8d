# For find_package(stochopt): the targets stochopt::stochopt (shared), stochopt::static and stochopt::optim (no BLAS).

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/stochopt-targets.cmake)
