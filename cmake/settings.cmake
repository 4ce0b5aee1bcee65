# How the project's own targets are compiled. None of it reaches a consumer.
function(gk_own_target target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
  target_compile_definitions(${target} PRIVATE _XOPEN_SOURCE=700)
  # Partial initialisers are this code's way to say "the rest is zero". A raise reads no local after its jump.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers
                                           $<$<C_COMPILER_ID:GNU>:-Wno-clobbered> $<$<BOOL:${GK_WERROR}>:-Werror>)
  if(GK_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${GK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${GK_SANITIZE})
  endif()
endfunction()
