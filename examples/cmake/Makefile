# The first example again, with Make and pkg-config.
GKC := $(shell pkg-config --variable=gkc gk)
CFLAGS += $(shell pkg-config --cflags gk)
LDLIBS += $(shell pkg-config --libs gk)

embedded: embedded.o heat.gk.o
embedded.o: heat.gk.h

%.gk.c %.gk.h: %.gk
	$(GKC) $< -D real=double --embed -o $*.gk.c --depfile $*.gk.d

# Without this, Make's built-in rules would try to link heat.gk from heat.gk.c.
%.gk:

-include heat.gk.d
