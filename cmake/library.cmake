# libgk: every C file of its folders, the generated lexer and parser, and the embedded .gk and .inc files.
find_package(BISON 3.8 REQUIRED)
find_package(Threads REQUIRED)
find_program(RE2C_EXECUTABLE re2c REQUIRED)
find_path(GK_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(GK_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
if(GK_WITH_CUDA)
  find_package(CUDAToolkit QUIET)
endif()

set(root "${PROJECT_SOURCE_DIR}")
set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")

set(sources "")
set(embedded "")
foreach(folder support dsl ast parser passes backends runtime)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS "${root}/${folder}/*.c")
  list(APPEND sources ${found})
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/${folder}/*.gk" "${root}/${folder}/*.inc")
  list(APPEND embedded ${found})
endforeach()

bison_target(grammar "${root}/parser/grammar.y" "${generated}/grammar.c" DEFINES_FILE "${generated}/grammar.h")
add_custom_command(
  OUTPUT "${generated}/lexer.c"
  COMMAND "${RE2C_EXECUTABLE}" -W --no-generation-date -o "${generated}/lexer.c" "${root}/parser/lexer.re"
  DEPENDS "${root}/parser/lexer.re" "${generated}/grammar.h"
  VERBATIM)
list(JOIN embedded "|" embedded_names)
list(TRANSFORM embedded PREPEND "${root}/")
add_custom_command(
  OUTPUT "${generated}/embedded.c"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${root}" "-DFILES=${embedded_names}" "-DOUTPUT=${generated}/embedded.c" -P
          "${root}/cmake/embed.cmake"
  DEPENDS ${embedded} "${root}/cmake/embed.cmake"
  VERBATIM)

add_library(gk ${sources} "${generated}/grammar.c" "${generated}/lexer.c" "${generated}/embedded.c")
gk_own_target(gk)
set_target_properties(gk PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
# Constants and the host plan round as a device does under --exact.
target_compile_options(gk PRIVATE -ffp-contract=off)
target_include_directories(gk PRIVATE "${root}" "${generated}")
target_include_directories(gk SYSTEM PRIVATE "${GK_XXHASH_INCLUDE_DIR}" "${GK_OPENCL_INCLUDE_DIR}")

if(CUDAToolkit_FOUND AND GK_WITH_CUDA)
  target_include_directories(gk SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(gk PRIVATE GKI_WITH_CUDA "GKI_CUDA_LIBRARIES=\"${CUDAToolkit_LIBRARY_DIR}\"")
else()
  message(STATUS "No CUDA Toolkit: gk will emit CUDA, and run on OpenCL only")
endif()

# gk::gk is of the kind that BUILD_SHARED_LIBS asks for. The other kind is linked from the same objects.
if(BUILD_SHARED_LIBS)
  set(GK_SHARED_TARGET gk)
  set(GK_STATIC_TARGET gk_static)
  add_library(gk_static STATIC $<TARGET_OBJECTS:gk>)
else()
  set(GK_SHARED_TARGET gk_shared)
  set(GK_STATIC_TARGET gk)
  add_library(gk_shared SHARED $<TARGET_OBJECTS:gk>)
  gk_own_target(gk_shared)
  if(NOT GK_INSTALL)
    set_target_properties(gk_shared PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endif()
add_library(gk::gk ALIAS gk)
add_library(gk::shared ALIAS ${GK_SHARED_TARGET})
add_library(gk::static ALIAS ${GK_STATIC_TARGET})
foreach(target ${GK_SHARED_TARGET} ${GK_STATIC_TARGET})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME gk LINKER_LANGUAGE C)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${root}/include>")
  # Plain names, so that the installed package has nothing to find.
  target_link_libraries(${target} PRIVATE pthread m ${CMAKE_DL_LIBS})
endforeach()
# Before 1.0, a minor version may break the interface.
set_target_properties(${GK_SHARED_TARGET} PROPERTIES VERSION ${PROJECT_VERSION}
                                                     SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
