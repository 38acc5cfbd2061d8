// The least that a dispatch can do and still be counted, for bench/submit.c.
[shader("compute")]
[numthreads(1, 1, 1)]
void count(uniform uint* y)
{
    *y += 1;
}
