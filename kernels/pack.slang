// A pack is the run of neighbouring elements that a thread moves with one access to memory.
module pack;
__exported import element;

// The elements in a pack: 16 bytes' worth, or 1 where rows do not start on such a boundary.
public extern static const int WIDTH = 1;

// A pack as floats, with arithmetic element by element. A float converts to one.
public struct Pack
{
    float values[WIDTH];

    __implicit_conversion(100)
    public __init(float value)
    {
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            values[i] = value;
    }

    public __subscript(int i) -> float
    {
        get { return values[i]; }
        set { values[i] = newValue; }
    }

    public Pack zip<F : IFunc<float, float, float>>(Pack other, F f)
    {
        Pack result = this;
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            result.values[i] = f(values[i], other.values[i]);
        return result;
    }

    // Combines the elements as a balanced tree, which sums equal values without rounding.
    public float fold<F : IFunc<float, float, float>>(F f)
    {
        float tree[2 * WIDTH];
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            tree[i] = values[i];
        [ForceUnroll] for (int i = 0; i < WIDTH - 1; i++)
            tree[WIDTH + i] = f(tree[2 * i], tree[2 * i + 1]);
        return tree[2 * WIDTH - 2];
    }

    public float sum() { return fold((float a, float b) => a + b); }
}

public Pack operator +(Pack x, Pack y) { return x.zip(y, (float a, float b) => a + b); }
public Pack operator -(Pack x, Pack y) { return x.zip(y, (float a, float b) => a - b); }
public Pack operator *(Pack x, Pack y) { return x.zip(y, (float a, float b) => a * b); }
public Pack exp(Pack x) { return x.zip(x, (float a, float b) => exp(a)); }
public float dot(Pack x, Pack y) { return (x * y).sum(); }

// A pack as memory holds it, in which form 16-bit elements take half the registers. It moves as
// 16-byte blocks: the compiler would split the load of an array of T into one for each element.
public struct Stored<T : IElement>
{
    static const int PER_WORD = 4 / sizeof(T), PER_BLOCK = 4 * PER_WORD;

    // The second is for f32 weights beside 16-bit rows. 16-bit weights beside f32 rows fill half of
    // the first, and a lone element is held as a float.
    uint4 blocks[2];

    public __init() { blocks = {}; }

    public __init(T* address)
    {
        if (WIDTH == 1)
            blocks[0].x = asuint((*address).toFloat());
        if (WIDTH == PER_BLOCK / 2)
            blocks[0].xy = loadAligned<8>((uint2*)address);
        [ForceUnroll] for (int i = 0; i < WIDTH / PER_BLOCK; i++)
            blocks[i] = loadAligned<16>((uint4*)address + i);
    }

    // `zero` must be 0. Where the compiler cannot tell, it cannot reuse an earlier call's floats.
    public Pack widen(uint zero)
    {
        if (WIDTH == 1)
            return asfloat(blocks[0].x);
        Pack pack = 0.0;
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            pack.values[i] = T.unpack(blocks[i / PER_BLOCK][i / PER_WORD % 4] ^ zero, i % PER_WORD);
        return pack;
    }

    public static void store(T* address, Pack pack)
    {
        static_assert(WIDTH == 1 || WIDTH >= PER_BLOCK, "only whole blocks can be stored");
        if (WIDTH == 1)
            *address = T.fromFloat(pack.values[0]);
        [ForceUnroll] for (int i = 0; i < WIDTH / PER_BLOCK; i++)
        {
            uint4 block;
            [ForceUnroll] for (int word = 0; word < 4; word++)
            {
                let first = i * PER_BLOCK + word * PER_WORD;
                block[word] = T.pack(pack.values[first], pack.values[first + PER_WORD - 1]);
            }
            storeAligned<16>((uint4*)address + i, block);
        }
    }
}
