# gk_add_kernels and gk_generate, for projects that use gk. docs/build.md describes them.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

set(GK_HOST_GKC "" CACHE FILEPATH "A gkc of the same version that runs on this machine, for a cross build")

# In a subfolder with a space, CMake's Makefiles (as of 3.25) escape the name of a depfile's timestamp twice, and Make
# stops for want of that file. So one of that name is made.
function(_gk_mend_timestamps)
  file(RELATIVE_PATH folder "${CMAKE_BINARY_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
  if(NOT CMAKE_GENERATOR MATCHES "Makefiles" OR NOT folder MATCHES " ")
    return()
  endif()
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  string(REPLACE " " "\\ " folder "${folder}")
  foreach(target IN LISTS targets)
    execute_process(COMMAND sh -c [[mkdir -p "$0" && : >>"$0/compiler_depend.ts"]]
                            "${CMAKE_BINARY_DIR}/${folder}/CMakeFiles/${target}.dir")
  endforeach()
endfunction()

# Adds a flag with a value to `arguments`. A generator expression can give any number of values, or none.
function(_gk_add_flag flag value)
  if(value MATCHES "^\\$<.*>$")
    list(APPEND arguments "$<$<BOOL:${value}>:${flag}$<JOIN:${value},$<SEMICOLON>${flag}>>")
  else()
    list(APPEND arguments ${flag} "${value}")
  endif()
  set(arguments "${arguments}" PARENT_SCOPE)
endfunction()

# Adds the rule that runs gkc. The caller has parsed DEFINES, INCLUDE_DIRS, OPTIONS and PREFIX into arg_*.
function(_gk_add_rule source outputs)
  if(GK_HOST_GKC)
    set(gkc "${GK_HOST_GKC}")
  elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(FATAL_ERROR "This is a cross build: set GK_HOST_GKC to a gkc that runs on this machine")
  else()
    set(gkc "$<TARGET_FILE:gk::gkc>")
    set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
  endif()
  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  list(GET outputs 0 output)
  cmake_path(GET output PARENT_PATH folder)
  cmake_path(GET output FILENAME name)

  set(arguments ${ARGN} ${arg_OPTIONS})
  foreach(define IN LISTS arg_DEFINES)
    _gk_add_flag(-D "${define}")
  endforeach()
  foreach(imports IN LISTS arg_INCLUDE_DIRS)
    if(NOT imports MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH imports NORMALIZE)
    endif()
    _gk_add_flag(-I "${imports}")
  endforeach()
  if(arg_PREFIX)
    list(APPEND arguments --prefix "${arg_PREFIX}")
  endif()

  # What is built must not depend on the shell that builds it, so GK_PROFILE is left out.
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E env --unset=GK_PROFILE ${emulator} "${gkc}" "${source}" ${arguments} -o "${output}"
            --depfile "${output}.d"
    DEPENDS "${source}" "${gkc}"
    DEPFILE "${output}.d"
    COMMENT "Generating ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  cmake_language(DEFER CALL _gk_mend_timestamps)
endfunction()

function(gk_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PREFIX" "SOURCES;DEFINES;INCLUDE_DIRS;OPTIONS;ARCHITECTURES")
  list(LENGTH arg_SOURCES count)
  if(NOT TARGET ${target} OR NOT arg_SOURCES OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gk_add_kernels takes a target that exists, and then SOURCES with .gk files")
  elseif(arg_PREFIX AND count GREATER 1)
    message(FATAL_ERROR "gk_add_kernels: a PREFIX is for one source")
  endif()
  set(extension c)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(extension cpp)
  endif()
  list(TRANSFORM arg_ARCHITECTURES PREPEND "--arch=")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels")
  get_target_property(home ${target} SOURCE_DIR)

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source FILENAME name)
    if(arg_PREFIX)
      set(name "${arg_PREFIX}.gk")
    endif()
    get_target_property(taken ${target} GK_KERNEL_NAMES)
    if(name IN_LIST taken)
      message(FATAL_ERROR "gk_add_kernels: ${target} has ${name}.h already; add ${source} with a PREFIX of its own")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY GK_KERNEL_NAMES "${name}")
    set(outputs "${folder}/${name}.${extension}" "${folder}/${name}.h")
    _gk_add_rule("${source}" "${outputs}" --embed ${arg_ARCHITECTURES})
    target_sources(${target} PRIVATE ${outputs})
    if(NOT CMAKE_C_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
      set_source_files_properties("${folder}/${name}.cpp" TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CUDA)
    endif()
    # A rule belongs to its own folder, so a target from another reaches it through one from this.
    if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
      string(MAKE_C_IDENTIFIER "${target}_${name}" rule)
      add_custom_target(${rule} DEPENDS ${outputs})
      add_dependencies(${target} ${rule})
      set_source_files_properties(${outputs} TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
    endif()
  endforeach()

  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  # Properties, because target_link_libraries would fix the form in which the project must call it.
  get_target_property(linked ${target} LINK_LIBRARIES)
  if(NOT linked MATCHES "gk::(gk|shared|static)")
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES gk::gk)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES gk::gk)
  endif()
endfunction()

function(gk_generate)
  cmake_parse_arguments(PARSE_ARGV 0 arg "HOST" "OUTPUT;SOURCE;PREFIX" "DEFINES;INCLUDE_DIRS;OPTIONS")
  if(NOT arg_SOURCE OR NOT arg_OUTPUT MATCHES "\\.(cu|cl)$" OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gk_generate takes OUTPUT with a .cu or a .cl file, and SOURCE with a .gk file")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  cmake_path(REMOVE_EXTENSION arg_OUTPUT LAST_ONLY OUTPUT_VARIABLE stem)
  set(outputs "${arg_OUTPUT}")
  if(arg_HOST)
    list(APPEND arg_OPTIONS --host)
    list(APPEND outputs "${stem}.h")
    if(arg_OUTPUT MATCHES "\\.cl$")
      list(APPEND outputs "${stem}.c")
    endif()
  endif()
  _gk_add_rule("${arg_SOURCE}" "${outputs}")
  if("--fast-math" IN_LIST arg_OPTIONS AND arg_OUTPUT MATCHES "\\.cu$")
    set_source_files_properties("${arg_OUTPUT}" PROPERTIES COMPILE_OPTIONS
                                                           "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--use_fast_math>")
  endif()
endfunction()

cmake_policy(POP)
