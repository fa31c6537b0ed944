"""An application on a machine that has only the runtime."""

import four_clients


def test_four_clients_give_one_answer(application, tmp_path):
    answers = four_clients.answers(application, tmp_path, b"add", {"step": "42"})
    assert answers == dict.fromkeys(["mln-run", "C", "C++", "Python"], b"sum: 42")
