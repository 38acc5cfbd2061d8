// The operands of the element-wise kernels. A thread takes one pack of each.
module operands;
__exported import "../team";

// The first element of a thread's pack.
public uint firstOf(uint3 group, uint thread)
{
    return (groupIndex(group) * GROUP_SIZE + thread) * WIDTH;
}

// An operand of `size` elements repeats as often as a result of `count` needs.
public Pack read<T : IElement>(T* data, uint size, uint first, uint count)
{
    if (size <= 1)
        return size == 0 ? 0 : data[0].toFloat();
    return Stored<T>(data + (size == count ? first : first % size)).widen(0);
}

// `data` may be null.
public void write<T : IElement>(T* data, uint first, Pack pack)
{
    if (data != nullptr)
        Stored<T>.store(data + first, pack);
}
