/* floatcmp TOLERANCE A B: succeeds if two files hold as many floats, at least one, and no pair differs by
 * more. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int compare(FILE *a, FILE *b, double tolerance)
{
    for (size_t count = 0;; count++) {
        float x, y;
        size_t in_a = fread(&x, sizeof x, 1, a), in_b = fread(&y, sizeof y, 1, b);
        if (!in_a && !in_b && count)
            return 0;
        if (!in_a || !in_b) {
            fprintf(stderr, "floatcmp: the %s ends after %zu values\n", in_a ? "second" : "first", count);
            return 1;
        }
        if (!(fabs((double)x - y) <= tolerance)) {
            fprintf(stderr, "floatcmp: value %zu is %g against %g\n", count, x, y);
            return 1;
        }
    }
}

int main(int argc, char **argv)
{
    FILE *a = argc == 4 ? fopen(argv[2], "rb") : NULL, *b = a ? fopen(argv[3], "rb") : NULL;
    int status = b ? compare(a, b, strtod(argv[1], NULL)) : 2;

    if (b)
        fclose(b);
    else
        fputs("usage: floatcmp TOLERANCE A B, with two files that can be read\n", stderr);
    if (a)
        fclose(a);
    return status;
}
