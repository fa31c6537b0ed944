// mln-run: mlnc's `run` and `bench` without the compiler, for machines that only run artifacts.
#include "call_flags.hpp"

int main(int count, char** words) {
    return Mln::run_tool({"mln-run", "Runs and times what mlnc built.", {Mln::add_run, Mln::add_bench}}, count, words);
}
