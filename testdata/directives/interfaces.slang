// Dynamic dispatch: type_conformance links a type in, and `new` makes a value of it.

//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

[anyValueSize(8)]
interface IShape
{
    int area();
}

struct Square : IShape
{
    int side;
    int area() { return side * side; }
}

struct Rectangle : IShape
{
    int width, height;
    int area() { return width * height; }
}

//TEST_INPUT:type_conformance Square:IShape = 1
//TEST_INPUT:type_conformance Rectangle:IShape = 2

//TEST_INPUT:set shapes = new StructuredBuffer<IShape>[new Rectangle{5, 9}, new Square{side: 8}]
StructuredBuffer<IShape> shapes;

//TEST_INPUT:set areas = out ubuffer(stride=4, count=2)
RWStructuredBuffer<int> areas;

[numthreads(2, 1, 1)]
void computeMain(uint i: SV_GroupIndex)
{
    areas[i] = shapes[i].area();
}

// CHECK:      45
// CHECK-NEXT: 64
