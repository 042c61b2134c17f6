/* Called from Rust, or with MAIN the caller of a Rust library. */
#include <TAU.h>

void kernel(void (*back)(void)) {
    TAU_PROFILE("kernel", "", TAU_FIELD);
    back();
}

#ifdef MAIN
void drive(void);

int main(int argc, char **argv) {
    TAU_PROFILE("main", "", TAU_DEFAULT);
    TAU_PROFILE_INIT(argc, argv);
    drive();
    return 0;
}
#endif
