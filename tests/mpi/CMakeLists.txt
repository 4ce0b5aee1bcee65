# gk::mpi on 1, 2 and 3 ranks.
if(NOT TARGET gk_mpi)
  gk_skipped_test(mpi "MPI was not found")
  return()
endif()

add_executable(test_mpi ranks.c)
gk_own_target(test_mpi)
target_link_libraries(test_mpi PRIVATE gk::mpi m)
foreach(ranks 1 2 3)
  gk_mpi_test(mpi.${ranks} ${ranks} test_mpi)
endforeach()
# One rank fills the kernel cache for the others.
set_tests_properties(mpi.2 mpi.3 PROPERTIES DEPENDS mpi.1)
