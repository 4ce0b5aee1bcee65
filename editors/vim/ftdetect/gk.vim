autocmd BufNewFile,BufRead *.gk setfiletype gk
