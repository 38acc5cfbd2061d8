#include "runtime/tools/bench_sampling.h"

#include "tests/unit/check.h"

/* A device whose samples repeat a pattern. Series i takes i + 1 times as long. */
typedef struct {
    const double *pattern_ns;
    size_t length, series, taken;
} script;

static bool take(void *context, uint32_t samples, double *elapsed_ns, vkml_error *err)
{
    script *s = context;
    if (!s->length) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "the device was lost");
    }
    for (size_t i = 0; i < samples * s->series; i++) {
        double factor = (double)(i % s->series + 1);
        elapsed_ns[i] = s->pattern_ns[(s->taken + i / s->series) % s->length] * factor;
    }
    s->taken += samples;
    return true;
}

/* With so long a budget, sampling ends only when it is abandoned or has no more room. */
static vkml_sampler sampler_of(script *s, double rival_seconds)
{
    return (vkml_sampler){.take = take,
                          .context = s,
                          .series = s->series,
                          .budget_seconds = 1e6,
                          .rival_seconds = rival_seconds};
}

static vkml_timing measured(vkml_sampler sampler)
{
    vkml_error err;
    vkml_timing timing;
    REQUIRE(vkml_sampler_measure(&sampler, &timing, &err));
    return timing;
}

static void test_quartiles_ignore_outliers(void)
{
    script s = {(const double[]){300, 1e9, 100, 200, 400}, 5, 2, 0};
    vkml_sampler sampler = sampler_of(&s, 0);
    vkml_timing timings[2];
    vkml_error err;
    REQUIRE(vkml_sampler_measure(&sampler, timings, &err));
    CHECK_NEAR(timings[0].low_seconds, 200e-9, 1e-15);
    CHECK_NEAR(timings[0].seconds, 300e-9, 1e-15);
    CHECK_NEAR(timings[0].high_seconds, 400e-9, 1e-15);
    CHECK_NEAR(timings[1].seconds, 600e-9, 1e-15);
    CHECK_UINT(timings[1].samples, s.taken);
}

static void test_rivals(void)
{
    script slow = {(const double[]){2e6}, 1, 1, 0};
    vkml_timing timing = measured(sampler_of(&slow, 1e-3));
    CHECK(timing.abandoned && timing.samples >= 3 && timing.samples < 10);

    script crawling = {(const double[]){5e9}, 1, 1, 0};
    timing = measured(sampler_of(&crawling, 1e-3));
    CHECK(timing.abandoned && timing.samples == 1);

    script disturbed = {(const double[]){5e7, 5e7, 1e6, 1e6, 1e6}, 5, 1, 0};
    timing = measured(sampler_of(&disturbed, 1e-3));
    CHECK(!timing.abandoned);
    CHECK_NEAR(timing.seconds, 1e-3, 1e-12);
}

static void test_budget_and_warm_up(void)
{
    script s = {(const double[]){100}, 1, 1, 0};
    vkml_sampler sampler = sampler_of(&s, 0);
    sampler.budget_seconds = 1e-12;
    sampler.warm_up_seconds = 0.01;
    vkml_timing timing = measured(sampler);
    CHECK(timing.samples >= 3 && timing.samples <= 66);
    CHECK(s.taken > timing.samples);
}

int main(void)
{
    test_quartiles_ignore_outliers();
    test_rivals();
    test_budget_and_warm_up();

    vkml_error err;
    vkml_timing timing;
    vkml_sampler lost = sampler_of(&(script){.series = 1}, 0);
    CHECK(!vkml_sampler_measure(&lost, &timing, &err) && err.status == VKML_ERR_ENVIRONMENT);

    vkml_timing old = {.seconds = 100, .low_seconds = 90, .high_seconds = 110};
    CHECK(vkml_timing_exceeds(&(vkml_timing){.low_seconds = 116}, &old, 0.05));
    CHECK(!vkml_timing_exceeds(&(vkml_timing){.low_seconds = 115}, &old, 0.05));
    return check_status();
}
