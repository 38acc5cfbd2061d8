// The shape of a network, and the padded form in which the kernels keep its parameters.
module network;

public extern static const int INPUTS = 1;
public extern static const int OUTPUTS = 1;
public extern static const int DEPTH = 1;   // hidden layers; there is one more layer of weights
public extern static const int WIDEST = 1;  // of the hidden layers
public extern static const int SIDE = 16;   // every width is padded to a multiple of this
public extern static const int ROWS = 32;   // samples that a group takes at a time: a tile
public extern static const bool LEARNS = true;  // there is room for targets and slopes

// For the fused method.
public extern static const int LANES = 32;         // in a subgroup
public extern static const bool RESIDENT = false;  // the weights stay in registers

// All hidden layers are padded to the widest. The weights into and out of the padding are zero.
public static const int INPUT_STRIPS = (INPUTS + SIDE - 1) / SIDE;
public static const int HIDDEN_STRIPS = (WIDEST + SIDE - 1) / SIDE;
public static const int OUTPUT_STRIPS = (OUTPUTS + SIDE - 1) / SIDE;
public static const int HIDDEN = HIDDEN_STRIPS * SIDE;

public static const int WEIGHTS = (INPUT_STRIPS + (DEPTH - 1) * HIDDEN_STRIPS + OUTPUT_STRIPS) * SIDE * HIDDEN;
public static const int BIASES = DEPTH * HIDDEN + OUTPUT_STRIPS * SIDE;

// Each group leaves its own sums: the gradients of the weights, then of the biases, which fill
// whole blocks of SIDE x HIDDEN, and then the loss. No atomics are needed, so every run is the same.
public static const int BIAS_BLOCKS = (BIASES + SIDE * HIDDEN - 1) / (SIDE * HIDDEN);
public static const int LOSS_SUM = WEIGHTS + BIAS_BLOCKS * SIDE * HIDDEN;
public static const int SUMS = LOSS_SUM + 32;

// Where the parameters of one layer lie. `o` counts its outputs, and `i` its inputs.
public struct Layer
{
    public int index;

    public int inputs() { return index == 0 ? INPUT_STRIPS * SIDE : HIDDEN; }
    public int outputs() { return index == DEPTH ? OUTPUT_STRIPS * SIDE : HIDDEN; }
    int start() { return index == 0 ? 0 : (INPUT_STRIPS * SIDE + (index - 1) * HIDDEN) * HIDDEN; }

    // A matrix is kept twice, cut into strips of SIDE inputs and into strips of SIDE outputs, so
    // that the forward and the backward pass both read neighbours.
    public uint byInputs(uint o, uint i) { return start() + (i / SIDE * outputs() + o) * SIDE + i % SIDE; }
    public uint byOutputs(uint o, uint i) { return WEIGHTS + start() + (o / SIDE * inputs() + i) * SIDE + o % SIDE; }
    public uint bias(uint o) { return index * HIDDEN + o; }

    public uint weightSum(uint o, uint i) { return start() + o * inputs() + i; }
    public uint biasSum(uint o) { return WEIGHTS + bias(o); }
}

// The padded parameters, with weights of the type that a method computes in.
public struct Model<T>
{
    public T* matrices;
    public float* biases;
}
