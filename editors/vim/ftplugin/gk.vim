" Editing gk: C's comments and indentation, and :make to check the file.
if exists('b:did_ftplugin') | finish | endif
let b:did_ftplugin = 1

setlocal cindent comments=s1:/*,mb:*,ex:*/,:// commentstring=//\ %s makeprg=gkc\ check\ %:S
let b:undo_ftplugin = 'setlocal cindent< comments< commentstring< makeprg<'
