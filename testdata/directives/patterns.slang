// Checks for results that are not fixed: any order, patterns, and values relative to one another.

//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

// Each thread takes the next free slot, in whatever order they come.
//TEST_INPUT:set used = ubuffer(data=[0], stride=4)
//TEST_INPUT:set queue = out ubuffer(stride=4, count=3)
RWStructuredBuffer<Atomic<uint>> used;
RWStructuredBuffer<uint> queue;

//TEST_INPUT:set dice = out ubuffer(random(int, 3, 1, 7), stride=4)
RWStructuredBuffer<int> dice;

[numthreads(3, 1, 1)]
void computeMain(uint i: SV_GroupIndex)
{
    queue[used[0].add(1)] = 100 + i;
    if (i == 0)
        dice[2] = dice[0] * dice[1] + 1;
}

// CHECK-LABEL: type: uint32_t
// CHECK-DAG:   102
// CHECK-DAG:   101
// CHECK-DAG:   100
// CHECK-NOT:   {{^0$}}
// CHECK-LABEL: type: int32_t
// CHECK-NEXT:  [[#A:]]
// CHECK-NEXT:  [[#B:]]
// CHECK-NEXT:  {{^}}[[#mul(A, B) + 1]]{{$}}
// CHECK-EMPTY:
