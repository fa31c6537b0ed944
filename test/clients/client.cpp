// What client.c does, in C++.
#include <mln/runtime/session.hpp>

#include <fstream>
#include <iostream>
#include <sstream>

int main(int count, char** words) {
    std::ostringstream input;
    input << std::ifstream(words[2], std::ios::binary).rdbuf();

    Mln::Runtime::Session session{Mln::Runtime::Model(words[1])};
    for (int at = 3; at + 1 < count; at += 2) session.set_value(words[at], words[at + 1]);
    bool has_emitted = false;
    const Mln::Buffer output = session.invoke(Mln::Buffer(input.view()), [&](const Mln::Buffer& piece) {
        has_emitted = true;
        std::cout << piece.text();
    });
    if (!has_emitted) std::cout << output.text();
}
