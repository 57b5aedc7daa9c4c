/* A map of the plane, from x, y to rows[i][0] * x + rows[i][1] * y + rows[i][2]. A pixel's corner is a whole
 * number. */
#pragma once

typedef struct {
    double rows[2][3];
} dc_affine;

static inline dc_affine dc_affine_then(dc_affine first, dc_affine second)
{
    dc_affine both;

    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 3; j++)
            both.rows[i][j] = second.rows[i][0] * first.rows[0][j] + second.rows[i][1] * first.rows[1][j] +
                              (j == 2 ? second.rows[i][2] : 0);
    return both;
}

static inline dc_affine dc_affine_inverse(dc_affine map)
{
    const double *x = map.rows[0], *y = map.rows[1], area = x[0] * y[1] - x[1] * y[0];

    return (dc_affine){{{y[1] / area, -x[1] / area, (x[1] * y[2] - y[1] * x[2]) / area},
                        {-y[0] / area, x[0] / area, (y[0] * x[2] - x[0] * y[2]) / area}}};
}
