// What the jobs check themselves against, with a thread to a row.
import formulas;

[shader("compute")]
[numthreads(64, 1, 1)]
void forward<T : IElement, M : IInteger, L : IInteger>(
    uint3 id : SV_DispatchThreadID,
    uniform T* q, uniform T* k, uniform T* v, uniform Padding<M, L> padding,
    uniform T* o, uniform float* lse, uniform Problem sizes)
{
    setProblem(sizes);
    let work = Work(id.z * HEADS + id.y, HEADS, 0);
    let inputs = Inputs<T, M>.find(q, k, v, padding, work.item, work.head);
    inputs.attend<SIZE>(id.x, 0, uint2(0, problem.keys), Results<T>(o, lse, work));
}

[shader("compute")]
[numthreads(64, 1, 1)]
void backward<T : IElement, M : IInteger, L : IInteger>(
    uint3 id : SV_DispatchThreadID, uniform Backward<T, M, L> given,
    uniform T* dq, uniform T* dk, uniform T* dv, uniform ConstantBuffer<Problem> sizes)
{
    setProblem(sizes);
    given.queryGradient<SIZE>(id.z, id.y, id.x, 0, dq);
    if (id.y < KEY_HEADS)
        given.keyGradients<SIZE>(id.z, id.y, id.x, 0, dk, dv);
}
