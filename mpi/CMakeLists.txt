# gk::mpi, where MPI is installed. It is always static, so that nothing else in the package depends on one MPI.
option(GK_WITH_MPI "Build gk::mpi, if MPI is found" ${PROJECT_IS_TOP_LEVEL})
if(GK_WITH_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT GK_WITH_MPI OR NOT MPI_C_FOUND)
  message(STATUS "No MPI: gk::mpi will not be built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gk_mpi STATIC ${sources})
add_library(gk::mpi ALIAS gk_mpi)
gk_own_target(gk_mpi)
set_target_properties(gk_mpi PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON EXPORT_NAME mpi)
# The package's gk::gk is made by gk-config.cmake, and is not an exported target.
target_link_libraries(gk_mpi PUBLIC MPI::MPI_C "$<BUILD_INTERFACE:gk>" "$<INSTALL_INTERFACE:gk::$<1:gk>>")

if(GK_INSTALL)
  include(GNUInstallDirs)
  install(TARGETS gk_mpi EXPORT gk-mpi-targets)
  install(EXPORT gk-mpi-targets NAMESPACE gk:: DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/gk")
endif()
