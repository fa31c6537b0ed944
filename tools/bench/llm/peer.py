"""llama.cpp through its C interface. This runs alone, in the environment of tools/llama-cpp-requirements.txt."""

import argparse
import ctypes
import sys
import time
from collections.abc import Callable, Sequence

import llama_cpp

GGML_LOG_LEVEL_ERROR = 4


def log_errors(level: int, text: bytes, _: object) -> None:
    if level == GGML_LOG_LEVEL_ERROR:
        sys.stderr.buffer.write(text)


LOG = llama_cpp.llama_log_callback(log_errors)  # llama.cpp keeps only a pointer to it.


class Context:
    def __init__(self, options: argparse.Namespace) -> None:
        loading = llama_cpp.llama_model_default_params()
        loading.use_extra_bufts = True  # repacks weights for this CPU's kernels
        model = llama_cpp.llama_model_load_from_file(options.model.encode(), loading)
        if not model:
            sys.exit(f"llama.cpp cannot load {options.model}")
        self._vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))

        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = settings.n_batch = options.context
        settings.n_ubatch = options.batch
        settings.n_threads = settings.n_threads_batch = options.threads
        settings.type_k = settings.type_v = llama_cpp.GGML_TYPE_F16
        settings.no_perf = True
        settings.flash_attn_type = {
            "on": llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED,
            "off": llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED,
        }[options.flash]
        self._context = llama_cpp.llama_init_from_model(model, settings)

    def reset(self) -> None:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self._context), False)

    def take(self, tokens: Sequence[int]) -> None:
        """Like mlnc's prefill, it computes logits for the last token only."""
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        if status := llama_cpp.llama_decode(self._context, llama_cpp.llama_batch_get_one(array, len(tokens))):
            sys.exit(f"llama_decode returned {status}")

    def logits(self) -> bytes:
        size = self._vocabulary * ctypes.sizeof(ctypes.c_float)
        return ctypes.string_at(llama_cpp.llama_get_logits_ith(self._context, -1), size)


def play(options: argparse.Namespace) -> None:
    """Answers the commands that player.py describes."""
    context = Context(options)
    for line in sys.stdin:
        command, *words = line.split()
        tokens = list(map(int, words))
        start = time.perf_counter()
        match command:
            case "reset":
                context.reset()
            case "prefill":
                context.take(tokens)
            case "decode":
                for token in tokens:
                    context.take([token])
            case _:
                sys.exit(f"there is no command {command}")
        seconds = time.perf_counter() - start
        logits = context.logits() if tokens else b""
        sys.stdout.buffer.write(f"done {seconds} {len(logits)}\n".encode() + logits)
        sys.stdout.buffer.flush()


def quantise(options: argparse.Namespace) -> None:
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{options.type}")
    sys.exit(llama_cpp.llama_model_quantize(options.model.encode(), options.output.encode(), ctypes.byref(settings)))


def version(_: argparse.Namespace) -> None:
    print(f"llama-cpp-python {llama_cpp.__version__}, {llama_cpp.llama_print_system_info().decode().strip(' |')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    signatures: dict[Callable[[argparse.Namespace], None], dict[str, type]] = {
        play: {"model": str, "context": int, "threads": int, "flash": str, "batch": int},
        quantise: {"model": str, "output": str, "type": str},
        version: {},
    }
    for command, arguments in signatures.items():
        subparser = commands.add_parser(command.__name__)
        subparser.set_defaults(command=command)
        for name, kind in arguments.items():
            subparser.add_argument(name, type=kind)
    options = parser.parse_args()
    llama_cpp.llama_log_set(LOG, None)
    llama_cpp.llama_backend_init()
    options.command(options)


if __name__ == "__main__":
    main()
