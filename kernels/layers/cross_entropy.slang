// The cross-entropy of each row of logits with its label, and its gradient:
//
//     loss = log(sum(exp(logits))) - logits[label]
//     dlogits = scale (softmax(logits) - onehot)
import "../row";

extern static const bool WITH_GRADIENT = false;

// 1 in the label's column, and 0 elsewhere.
Pack oneHot(Slot at, uint label)
{
    Pack pack = 0.0;
    [ForceUnroll] for (int i = 0; i < WIDTH; i++)
        pack[i] = at.column + i == label ? 1 : 0;
    return pack;
}

// The label's logit comes from the same pass as the rest, since the gradient may overwrite it.
struct Evidence : ISummary
{
    Exponentials powers;
    float ofLabel;

    static Evidence empty() { return { Exponentials.empty(), 0 }; }

    static Evidence of(Pack x, Pack wanted)
    {
        return { Exponentials.of(x), x.zip(wanted, (float a, float b) => b == 1 ? a : 0).sum() };
    }

    Evidence merge(Evidence other)
    {
        return { powers.merge(other.powers), ofLabel + other.ofLabel };
    }
}

[shader("compute")]
[numthreads(GROUP_SIZE, 1, 1)]
void main<T : IElement, I : IInteger>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* logits, uniform I* labels, uniform float* loss, uniform T* dlogits,
    uniform uint rows, uniform uint columns, uniform float scale)
{
    var row = Row(group, thread, rows, columns);
    if (!row.remains())
        return;
    let given = labels[row.index()].toInt64();
    let ignored = given < 0;
    let label = uint(given);
    let xs = row.read(logits);
    let evidence = row.reduce<Evidence>((Slot at) => Evidence.of(xs[at], oneHot(at, label)));
    let peak = evidence.powers.peak;
    let total = given < columns ? evidence.powers.total : notANumber();

    if (row.leads())
        loss[row.index()] = ignored ? 0 : log(total) + (peak - evidence.ofLabel);
    if (WITH_GRADIENT)
        row.write(dlogits, (Slot at) => ignored
            ? Pack(0.0) : (exp(xs[at] - peak) * (1 / total) - oneHot(at, label)) * scale);
}
