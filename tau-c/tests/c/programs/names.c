#include <TAU.h>
#include <stdio.h>

static void nameless(void) { TAU_PROFILE(NULL, NULL, 0); }

int main(int argc, char **argv) {
    TAU_START("before the flag");
    TAU_STOP("before the flag");
    TAU_START("whole");
    TAU_INIT(&argc, &argv);
    for (char **word = argv + 1; *word; word++) printf("%d %s\n", argc, *word);
    nameless();
    const char *names[] = {"caf\xe9", "caf\xe8", "caf\xc3\xa9"};
    for (int i = 0; i < 3; i++) {
        TAU_START(names[i]);
        TAU_STOP(names[i]);
    }
    TAU_METADATA(NULL, NULL);
    TAU_PROFILE_SET_NODE(-1);
    TAU_STOP("whole");
    return 0;
}
