"""Times mlnc against other runtimes. test/models shares its reference models and its way of calling mlnc."""
