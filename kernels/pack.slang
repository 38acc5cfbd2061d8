// A pack is the run of neighbouring elements that a thread moves with one access to memory.
module pack;
__exported import element;

// The elements in a pack: 16 bytes' worth, or fewer where rows do not start on such a boundary.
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
            tree[WIDTH + i] = values[i];
        [ForceUnroll] for (int i = WIDTH - 1; i > 0; i--)
            tree[i] = f(tree[2 * i], tree[2 * i + 1]);
        return tree[1];
    }

    public float sum() { return fold((float a, float b) => a + b); }
}

public Pack operator +(Pack x, Pack y) { return x.zip(y, (float a, float b) => a + b); }
public Pack operator -(Pack x, Pack y) { return x.zip(y, (float a, float b) => a - b); }
public Pack operator *(Pack x, Pack y) { return x.zip(y, (float a, float b) => a * b); }
public Pack exp(Pack x) { return x.zip(x, (float a, float b) => exp(a)); }
public float dot(Pack x, Pack y) { return (x * y).sum(); }

// A pack as memory holds it. In this form 16-bit elements take half the registers.
public struct Stored<T : IElement>
{
    T elements[WIDTH];

    public __init(Pack pack)
    {
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            elements[i] = T.fromFloat(pack.values[i]);
    }

    public Pack widen()
    {
        Pack pack = 0.0;
        [ForceUnroll] for (int i = 0; i < WIDTH; i++)
            pack.values[i] = elements[i].toFloat();
        return pack;
    }

    // A plain access promises only an element's alignment, and is split into one for each.
    public static Stored<T> load(T* address)
    {
        let pack = (Stored<T>*)address;
        return WIDTH * sizeof(T) >= 16 ? loadAligned<16>(pack) : *pack;
    }

    public void store(T* address)
    {
        if (WIDTH * sizeof(T) >= 16)
            storeAligned<16>((Stored<T>*)address, this);
        else
            *(Stored<T>*)address = this;
    }
}
