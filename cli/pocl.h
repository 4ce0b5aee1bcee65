/* Running on the CPU without a home folder that can be written. */
#ifndef GKC_POCL_H
#define GKC_POCL_H

/* Call it before any device is listed or opened. */
void give_pocl_a_folder(void);

#endif
