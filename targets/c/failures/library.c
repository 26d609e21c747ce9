/* A library, built without hooks, whose one function never returns and never repeats its state. */
void stay_in_library(void) {
    for (volatile unsigned long count = 1; count != 0; count++) continue;
}
