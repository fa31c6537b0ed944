"""IREE, on a module that convert/to_iree.py has compiled."""

from pathlib import Path

from iree import runtime

from bench.peers.loaded import Loaded, timing
from bench.tensors import Array

WORKER_FLAGS = ["--task_worker_spin_us=100", "--task_worker_stack_size=4194304"]


def is_entry(function: str) -> bool:
    return not function.startswith("__") and not function.endswith("$async")


def load(model: Path, inputs: list[Array], threads: int, _setting: str) -> Loaded:
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}", *WORKER_FLAGS)
    config = runtime.Config("local-sync" if threads == 1 else "local-task")
    module = runtime.VmModule.mmap(config.vm_instance, str(model))
    context = runtime.VmContext(config.vm_instance, [*config.default_vm_modules, module])
    function = module.lookup_function(next(name for name in module.function_names if is_entry(name)))
    arguments, results = runtime.VmVariantList(len(inputs)), runtime.VmVariantList(1)
    for array in inputs:
        arguments.push_ref(runtime.asdevicearray(config.device, array)._buffer_view)

    def outputs() -> list[Array]:
        views = [results.get_as_object(index, runtime.HalBufferView) for index in range(len(results))]
        return [runtime.DeviceArray(config.device, view).to_host() for view in views]

    return Loaded(timing(context.invoke, function, arguments, results), outputs, timing(len, arguments))
