// Ray queries against the built-in scene: one triangle in the plane z = 0.5.

//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -render-feature ray-query

//TEST_INPUT:set scene = AccelerationStructure
RaytracingAccelerationStructure scene;

//TEST_INPUT:set distances = out ubuffer(stride=4, count=2)
RWStructuredBuffer<float> distances;

[numthreads(2, 1, 1)]
void computeMain(uint i: SV_GroupIndex)
{
    // The second ray passes beside the triangle.
    RayDesc ray = { float3(0.25 + i, 0.25, -1), 0, float3(0, 0, 1), 100 };
    RayQuery<RAY_FLAG_NONE> query;
    query.TraceRayInline(scene, RAY_FLAG_NONE, 0xFF, ray);
    query.Proceed();
    distances[i] = query.CommittedStatus() == COMMITTED_TRIANGLE_HIT ? query.CommittedRayT() : -1;
}

// CHECK:      1.500000
// CHECK-NEXT: -1.000000
