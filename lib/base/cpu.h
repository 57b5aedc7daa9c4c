/* What the processor offers. */
#pragma once

#include <stdbool.h>

/* How many this process may use: its affinity, and any quota on its control group. */
int dc_cpu_count(void);

/* AVX2 with F16C. False if the environment has DECANT_KERNELS=portable. */
bool dc_cpu_has_avx2(void);
/* That, and AVX-512 with BW and VNNI. */
bool dc_cpu_has_avx512(void);
