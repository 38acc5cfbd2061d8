// The portable matmul on cooperative matrices, for 16-bit types.
import slices;

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : INumber, W : IReadable, U : IElement>(
    uniform Product<T, W, U> product, uniform ConstantBuffer<Extras<W>> extras,
    uint2 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    Tile<T, W, U> tile;
    if (!product.find(group, readExtras(extras), tile))
        return;
    var ahead = fetchFirst(tile, thread);
    multiply(tile, ahead, thread);
}
