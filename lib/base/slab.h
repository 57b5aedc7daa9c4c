/* Memory that is used once. A pipe can be lent such pages in place of a copy of them: its reader may hold on
 * to them for any time, but they go back to the system and are never written again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DC_HUGE_PAGE ((size_t)2 << 20)

typedef struct dc_slab dc_slab;

/* Whether the system gives huge pages. Faulting in small ones costs more than the copy that lending saves. */
bool dc_slabs_pay(void);
/* Memory aligned to 64 bytes, or NULL. It lasts until *slab is released, which any thread may do. */
void *dc_slab_take(size_t bytes, dc_slab **slab);
void dc_slab_release(dc_slab *slab);
