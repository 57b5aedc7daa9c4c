/* time-ops LIST: the least CPU seconds that --augment LIST takes on the 224x224 planes of RGB on standard
 * input. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "augment/list.h"

enum { SIDE = 224, COUNT = SIDE * SIDE, ROUNDS = 300 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    static _Alignas(64) uint8_t source[3][COUNT], planes[3][COUNT + DC_ROW_SLACK];
    static dc_canvas canvas = {
        SIDE, SIDE, 3, 3, 1, COUNT, {planes[0], planes[1], planes[2]}, .filter = DC_BICUBIC};
    static dc_arena arena;
    dc_augmentation list;
    dc_steps steps = {0};
    dc_error err;
    double least = INFINITY;

    if (argc != 2 || !dc_parse_augmentation(argv[1], &arena, &list, &err) || list.most_steps > DC_MOST_STEPS)
        return 2;
    if (fread(source, sizeof source, 1, stdin) != 1)
        return 1;
    canvas.kernels = dc_best_augment_kernels();
    dc_draw_steps(&list, (dc_size){SIDE, SIDE}, (dc_rng){0}, &steps);
    for (int round = 0; round < ROUNDS; round++) {
        for (int c = 0; c < 3; c++)
            memcpy(planes[c], source[c], COUNT);
        double start = now();
        for (int i = 0; i < steps.count; i++)
            if (!dc_canvas_apply(&canvas, &dc_ops[steps.at[i].op], steps.at[i].value))
                return 1;
        dc_canvas_settle(&canvas);
        least = fmin(least, now() - start);
    }
    printf("%.9f\n", least);
    return 0;
}
