// Written as for TAU: an unqualified `string`, a missing semicolon, and a variable named `tau`.
#include <TAU.h>

#include <stdexcept>

template <class T, int N> struct Field {
    T fill(T tau) {
        TAU_TYPE_STRING(signature, CT(*this) + " (" + CT(tau) + ")");
        TAU_PROFILE("Field::fill()", signature, TAU_FIELD | TAU_USER2);
        return tau;
    }
};

template <class T> void save(T) {
    TAU_PROFILE("save()", " ", TAU_IO)
    throw std::runtime_error("no room");
}

template <class T> void try_to_save(T value) {
    try {
        save(value);
    } catch (const std::runtime_error &) {
    }
}

int main(int argc, char **argv) {
    TAU_PROFILE("main()", "int (int, char **)", TAU_DEFAULT);
    TAU_PROFILE_TIMER(loop, string("main-") + "loop", "", TAU_USER);
    TAU_REGISTER_EVENT(size, "size");
    TAU_PROFILE_INIT(argc, argv);
    TAU_PROFILE_SET_NODE(3);
    TAU_PROFILE_STMT(int rounds = 0);
    TAU_PROFILE_START(loop);
    for (int i = 0; i < 3; i++) {
        Field<float, 2>().fill(1);
        TAU_PROFILE_STMT(rounds++);
        TAU_EVENT(size, rounds);
    }
    Field<double, 3>().fill(1);
    TAU_PROFILE_STOP(loop);
    try_to_save(1), try_to_save('a');
    TAU_TRACE_SENDMSG(7, 1, 100);
    TAU_TRACE_RECVMSG(7, 1, 50);
    TAU_PROFILE_EXIT("done");
    return 0;
}
