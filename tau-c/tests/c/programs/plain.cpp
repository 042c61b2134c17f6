// Knows nothing of the profiler.
template <class T> T twice(T value) { return value + value; }

extern "C" {
static int hidden(int n) { return n ? hidden(n - 1) : twice(n) + twice(0.0); }
}

int main() { return hidden(2); }
