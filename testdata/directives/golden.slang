// Without filecheck-buffer, a test is held against a file: golden.slang.expected.txt, or one with
// the test's number in its name. Without -output-using-type, buffers print as hexadecimal words.

//TEST:COMPARE_COMPUTE:-vk -compute-dispatch 2,1,1
//TEST:COMPARE_COMPUTE:-vk -compute-dispatch 2,1,1 -emit-spirv-via-glsl
//TEST:COMPARE_COMPUTE:-vk -compute-dispatch 2,1,1 -xslang -DINVERT

// A stride of 1 packs each number into a byte.
//TEST_INPUT:ubuffer(data=[1 2 3 4  0xA 0xB 0xC 0xD], stride=1):name=bytes
ByteAddressBuffer bytes;

//TEST_INPUT:ubuffer(stride=4, count=2):out,name=words
RWStructuredBuffer<uint> words;

[numthreads(1, 1, 1)]
void computeMain(uint3 id: SV_DispatchThreadID)
{
    words[id.x] = bytes.Load(4 * id.x);
#ifdef INVERT
    words[id.x] = ~words[id.x];
#endif
}
