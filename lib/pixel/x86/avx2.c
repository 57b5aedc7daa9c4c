#include "pixel/x86/avx2.h"

void dc_add_avx2_kernels(dc_kernels *kernels)
{
    dc_add_avx2_resampling(kernels);
    dc_add_avx2_bytes(kernels);
    dc_add_avx2_color(kernels);
    dc_add_avx2_storing(kernels);
}
