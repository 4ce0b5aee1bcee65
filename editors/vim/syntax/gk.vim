" Highlighting for gk. Few words are reserved, so the rest are marked only where they have their meaning.
if exists('b:current_syntax') | finish | endif

syntax keyword gkStatement if else for while do break continue return forall
syntax keyword gkDeclaration kernel program struct typedef
syntax keyword gkQualifier const shared texture
syntax keyword gkImport import
syntax keyword gkType void bool auto isize
syntax keyword gkConstant true false pi INFINITY NAN
syntax match gkConstant '\<\(U\=\(CHAR\|SHRT\|INT\|LONG\)\|FLT\|DBL\)_\(MAX\|MIN\|EPSILON\)\>'

syntax match gkCall '\<\h\w*\ze\s*(' contains=gkBuiltin,gkType,gkClause
syntax keyword gkClause contained over blocks threads
syntax keyword gkBuiltin contained clamp diff sample fetch interpolate opaque lane_barrier profile_has
syntax keyword gkBuiltin contained sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt
syntax keyword gkBuiltin contained rsqrt cbrt pow hypot erf erfc ceil floor round trunc fabs fmod fmin fmax fma mix isnan
syntax keyword gkBuiltin contained isinf abs min max dot cross length normalize popcount clz rotl mulhi bitcast sum product
syntax keyword gkBuiltin contained any all argmin argmax reduce cumsum scan atomic_add atomic_min atomic_max atomic_and
syntax keyword gkBuiltin contained atomic_or atomic_xor atomic_exchange atomic_cas atomic_load atomic_store barrier fence
syntax keyword gkBuiltin contained unzeroed unroll vectorize assert printf lane_read lane_up lane_down lane_xor ballot block_sum block_min
syntax keyword gkBuiltin contained block_max block_any block_all flat misalignment load_wide store_wide guard guard_extent
syntax match gkType '\<\(u\=\(char\|short\|int\|long\)\|half\|float\|double\|real\)[234]\=\>'
syntax match gkType '\<u\=int\(8\|16\|32\|64\)_t\>'
syntax match gkBoundary '\]\@1<=\(\s\+\(zero\|clamp\|wrap\|mirror\)\>\)\+'

syntax match gkNumber '\c\<\(0x\x\+\|0b[01]\+\|\d\+\)\(u\|l\|ul\)\=\>'
syntax match gkNumber '\c\(\<\d\+\.\d*\|\.\d\+\)\(e[-+]\=\d\+\)\=f\=\|\<\d\+e[-+]\=\d\+f\='
syntax match gkCharacter /'\(\\.\x*\|[^'\\]\)'/
syntax match gkHole '\$\w\+'
syntax region gkString start='"' skip='\\.' end='"' oneline
syntax keyword gkTodo contained TODO FIXME
syntax match gkComment '//.*' contains=gkTodo,@Spell
syntax region gkComment start='/\*' end='\*/' contains=gkTodo,@Spell

highlight default link gkStatement Statement
highlight default link gkClause Statement
highlight default link gkDeclaration Structure
highlight default link gkQualifier StorageClass
highlight default link gkBoundary StorageClass
highlight default link gkImport Include
highlight default link gkType Type
highlight default link gkConstant Constant
highlight default link gkBuiltin Function
highlight default link gkNumber Number
highlight default link gkCharacter Character
highlight default link gkHole Special
highlight default link gkString String
highlight default link gkTodo Todo
highlight default link gkComment Comment

let b:current_syntax = 'gk'
