# gk::mpi on 1, 2 and 3 ranks, and from an installed package.
if(NOT TARGET gk_mpi)
  gk_skipped_test(mpi "MPI was not found")
  return()
endif()

add_executable(test_mpi ranks.c)
gk_own_target(test_mpi)
target_link_libraries(test_mpi PRIVATE gk::mpi m)
foreach(ranks 1 2 3)
  gk_mpi_test(mpi.${ranks} ${GK_MPIRUN} ${ranks} $<TARGET_FILE:test_mpi>)
endforeach()
# One rank fills the kernel cache for the others.
set_tests_properties(mpi.2 mpi.3 PROPERTIES DEPENDS mpi.1)

if(GK_INSTALL)
  gk_mpi_test(mpi.installed bash installed.sh "${PROJECT_BINARY_DIR}" "${MPI_C_COMPILER}" ${GK_MPIRUN} 1)
  set_tests_properties(mpi.installed PROPERTIES RESOURCE_LOCK install)
  list(TRANSFORM GK_SANITIZE PREPEND -fsanitize= OUTPUT_VARIABLE flags)
  set_property(TEST mpi.installed APPEND PROPERTY ENVIRONMENT "CC=${CMAKE_C_COMPILER}" "CFLAGS=${flags}")
endif()
