module polynomial;

// Horner's rule. The coefficients start with that of the highest power.
public float horner<let N : int>(vector<float, N> coefficients, float x)
{
    float sum = 0;
    for (int i = 0; i < N; i++)
    {
        sum = sum * x + coefficients[i];
    }
    return sum;
}
