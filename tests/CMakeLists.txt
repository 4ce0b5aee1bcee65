# Each C file in unit/ is a cmocka program, and may use the library's own headers. support/ has what they share.
find_path(GK_CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(GK_CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
file(GLOB programs CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS programs)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(test_${name} "${source}" ${support})
  gk_own_target(test_${name})
  target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_include_directories(test_${name} SYSTEM PRIVATE "${GK_CMOCKA_INCLUDE_DIR}")
  target_compile_definitions(test_${name} PRIVATE "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
  target_link_libraries(test_${name} PRIVATE gk::static "${GK_CMOCKA_LIBRARY}" m Threads::Threads)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# Each file in language/ is a test. README.md has their format.
file(GLOB sources CONFIGURE_DEPENDS runner/*.c)
add_executable(language_tests ${sources})
gk_own_target(language_tests)
target_link_libraries(language_tests PRIVATE gk::static m)
file(GLOB files CONFIGURE_DEPENDS language/*.gk)
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WE)
  add_test(NAME language.${name} COMMAND language_tests "${file}")
endforeach()
# These have many small kernels, which PoCL would otherwise compile a second time for their block size.
set_tests_properties(language.forall language.mixtures language.programs language.reductions
                     PROPERTIES ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0)

# Each test_*.py in cli/ is a test. One that lacks a tool shows as skipped.
find_program(GK_PYTHON python3)
file(GLOB files CONFIGURE_DEPENDS cli/test_*.py)
foreach(file IN LISTS files)
  get_filename_component(module "${file}" NAME_WE)
  string(REPLACE "test_" "cli." name "${module}")
  add_test(NAME ${name} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/cli"
           COMMAND "${CMAKE_COMMAND}" -E env "GKC=$<TARGET_FILE:gkc>" "GK_LIBRARY=$<TARGET_FILE:gk>"
                   "GK_LANGUAGE_TESTS=$<TARGET_FILE:language_tests>" "${GK_PYTHON}" -B -m unittest -v ${module})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped")
  if(NOT GK_PYTHON)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endforeach()

# A locale that writes decimal commas, for the test that numbers ignore it.
find_program(GK_LOCALEDEF localedef)
if(GK_LOCALEDEF AND NOT EXISTS "${CMAKE_CURRENT_BINARY_DIR}/de_DE")
  execute_process(COMMAND "${GK_LOCALEDEF}" -i de_DE -f ISO-8859-1 "${CMAKE_CURRENT_BINARY_DIR}/de_DE" ERROR_QUIET)
endif()
set_tests_properties(api PROPERTIES ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")

configure_file(environment.cmake.in environment.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/environment.cmake")

# Generated programs against a reference. differential/README.md has the settings.
file(GLOB sources CONFIGURE_DEPENDS differential/*.c)
add_executable(test_differential ${sources} ${support})
gk_own_target(test_differential)
target_compile_options(test_differential PRIVATE -ffp-contract=off)
target_include_directories(test_differential PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(test_differential SYSTEM PRIVATE "${GK_CMOCKA_INCLUDE_DIR}")
target_link_libraries(test_differential PRIVATE gk::static "${GK_CMOCKA_LIBRARY}" m)
add_test(NAME differential COMMAND test_differential)

add_subdirectory(simulator)

# scripts/test leaves these to a second run, so that the first stays short.
set_tests_properties(automata fusion sizes stencils tiles views cli.gallery_basics cli.gallery_data cli.gallery_pictures
                     cli.gallery_simulation PROPERTIES LABELS long)
