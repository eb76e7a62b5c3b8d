"""PyTorch's optimisers for CPU tensors, with each step made in one C call.

Each class inherits its namesake's arguments, parameter groups and `state_dict`, and replaces only `step`.
"""

import array
import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks
from torch.utils.dlpack import to_dlpack

from stochopt._settings import Scope
from stochopt._stepper import Method, Row, Stepper

__all__ = ["SGD", "Adagrad", "Adam", "AdamW"]

_FLOATS = (torch.float32, torch.float64)
_EXPORTER = (torch.Tensor, getattr(torch.Tensor, "__dlpack_c_exchange_api__", None), to_dlpack)
# PyTorch's threads spin after each operation, so others would compete with them. It lends them from release 2.10 on.
_PARALLEL_FOR = ctypes.cast(getattr(ctypes.CDLL(torch._C.__file__), "torch_parallel_for", 0), ctypes.c_void_p).value


class _Group(NamedTuple):
    """A parameter group, as C takes it."""

    settings: Any
    counter_key: str | None
    state_keys: tuple[str, ...]
    options: dict[str, Any]


# A group, a parameter, its gradient, and its state; or None for that if the gradient is not what its memory holds.
_Entry: TypeAlias = tuple[_Group, Any, Any, dict[str, Any] | None]


class _Staging:
    """Makes rows of the tensors that C cannot step as it finds them: new, sparse, strided or of another type."""

    def __init__(self, optimizer: "_Fused") -> None:
        self._optimizer = optimizer
        self.held: list[Any] = []  # C has only addresses
        self.copies: list[tuple[Any, Any]] = []  # to write back

    def row(self, entry: _Entry) -> Row:
        group, parameter, gradient, _ = entry
        counter, states = self._optimizer._memory(group, parameter, gradient)
        if gradient.is_sparse:
            gradient = gradient.coalesce()
            if _moves_only_its_rows(group.options, gradient, [parameter, *states]):
                rows, values = gradient.indices().contiguous(), gradient.values().contiguous()
                self.held += rows, values
                _, memory = self._addresses(counter, [parameter, parameter.view(gradient.shape), *states])
                return group.settings, values.data_ptr(), memory, (rows.data_ptr(), rows.numel(), values[0].numel())
            gradient = gradient.to_dense()
        return group.settings, *self._addresses(counter, [parameter, gradient.resolve_neg(), *states])

    def _addresses(self, counter: Any, tensors: list[Any]) -> tuple[int, tuple[Any, ...]]:
        values, gradient, *states = flat = self._flattened(tensors)
        if values.numel() and not all(tensor.data_ptr() for tensor in flat):
            raise ValueError("params, their gradients and their state must have memory of their own")
        self.held += counter, *flat
        memory = [values.data_ptr(), *(state.data_ptr() for state in states), None, None, None][:4]
        counted = counter.data_ptr() if isinstance(counter, torch.Tensor) else counter
        return gradient.data_ptr(), (values.element_size(), values.numel(), counted, *memory)

    def _flattened(self, tensors: list[Any]) -> list[Any]:
        """View all in the order of the parameter's memory. Any that is still not flat floats is copied."""
        if any(not tensor.is_cpu or tensor.shape != tensors[0].shape for tensor in tensors):
            raise ValueError("params must be on the CPU, with gradients and state of their own shape")
        views = [tensor.detach() for tensor in tensors]
        if not views[0].is_contiguous():
            order = sorted(range(views[0].dim()), key=views[0].stride, reverse=True)
            views = [view.permute(order) for view in views]
        if views[0].is_complex():
            views = [torch.view_as_real(view) for view in (views[0], views[1].resolve_conj(), *views[2:])]
        dtype = views[0].dtype if views[0].dtype in _FLOATS else torch.float32
        flat = [(view if view.dtype is dtype else view.to(dtype)).contiguous() for view in views]
        written = zip(views[:1] + views[2:], flat[:1] + flat[2:], strict=True)
        self.copies += [(view, copy) for view, copy in written if copy is not view]
        return flat


def _moves_only_its_rows(options: dict[str, Any], gradient: Any, tensors: list[Any]) -> bool:
    """Say whether a step with this sparse gradient can pass over the other rows."""
    if options["weight_decay"] or options.get("momentum") or gradient.sparse_dim() != 1:
        return False
    is_plain = all(tensor.is_contiguous() and tensor.dtype is gradient.dtype for tensor in tensors)
    return is_plain and gradient.dtype in _FLOATS and gradient.values().numel() > 0


class _Fused:
    param_groups: list[dict[str, Any]]
    state: dict[Any, dict[str, Any]]

    # With fused=True the namesake would promise GradScaler to unscale the gradients itself.
    _step_supports_amp_scaling = property(lambda self: False, lambda self, value: None)

    def _settings(self, group: dict[str, Any]) -> dict[str, Any]:
        """Translate a group's own options."""
        raise NotImplementedError

    def _keys(self, group: dict[str, Any]) -> tuple[str | None, tuple[str, ...]]:
        """Name the counter of steps and the arrays in a parameter's state."""
        raise NotImplementedError

    def _memory(self, group: _Group, parameter: Any, gradient: Any) -> tuple[Any, list[Any]]:
        """Return a parameter's counter of steps and its arrays, made if they are new."""
        raise NotImplementedError

    def _group(self, index: int, options: dict[str, Any]) -> _Group:
        """Read a group's options, which a scheduler may have changed."""
        if options.get("differentiable"):
            raise ValueError("differentiable must be False: autograd cannot follow a step made in C")
        values = self._settings(options)
        values["step"], values["weight_decay"] = float(options["lr"]), float(options["weight_decay"])
        values["gradient_scale"] = -1.0 if options["maximize"] else 1.0
        known: dict[int, tuple[dict[str, Any], Method]] = vars(self).setdefault("_methods", {})
        if index not in known or known[index][0] != values:
            known[index] = values, Method(values, Scope.OPTIMIZER)
        return _Group(known[index][1].settings, *self._keys(options), options)

    def _stepper(self) -> Stepper:
        threads = torch.get_num_threads()
        if vars(self).get("_threads") != threads:
            self._threads, self._handle = threads, Stepper(Method({"threads": threads}, Scope.OPTIMIZER), _PARALLEL_FOR)
        return self._handle

    def _entries(self) -> list[_Entry]:
        state_of = self.state.get
        return [
            (group, parameter, gradient, None if gradient.is_sparse or gradient.is_neg() else state_of(parameter, {}))
            for index, options in enumerate(self.param_groups)
            for group in [self._group(index, options)]
            for parameter in options["params"]
            if (gradient := parameter.grad) is not None
        ]

    def _step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        entries, staging = self._entries(), _Staging(self)
        self._stepper().step(entries, staging.row, (*_EXPORTER, staging.held))
        for view, copy in staging.copies:
            view.copy_(copy)
        torch.autograd.graph.increment_version([entry[1] for entry in entries])  # autograd cannot see a write from C
        return loss

    _observed_step = torch.optim.Optimizer.profile_hook_step(_step)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient. Return what `closure` does, which is called first."""
        return self._observed_step(closure=closure) if _is_observed(self) else self._step(closure)

    # PyTorch would wrap `step` for hooks and the profiler, which costs as much as a small step even with neither.
    step.hooked = True  # type: ignore[attr-defined]


def _is_observed(optimizer: Any) -> Any:
    return (
        optimizer._optimizer_step_pre_hooks
        or optimizer._optimizer_step_post_hooks
        or _global_optimizer_pre_hooks
        or _global_optimizer_post_hooks
        or torch.autograd._profiler_enabled()
    )


def _counter(state: dict[str, Any]) -> Any:
    """Return `step`, made a float64 since a float32 stops counting at 2²⁴."""
    step = state.get("step", 0)
    if not isinstance(step, torch.Tensor) or step.dtype is not torch.float64 or not step.is_cpu:
        step = state["step"] = torch.tensor(float(step), dtype=torch.float64, device="cpu")
    return step


class _Adam(_Fused):
    def _settings(self, group: dict[str, Any]) -> dict[str, Any]:
        return {
            "solver": "adam",
            "beta1": float(group["betas"][0]),
            "beta2": float(group["betas"][1]),
            "epsilon": group["eps"],
            "amsgrad": group["amsgrad"],
            "decoupled_decay": group.get("decoupled_weight_decay", isinstance(self, torch.optim.AdamW)),
        }

    def _keys(self, group: dict[str, Any]) -> tuple[str | None, tuple[str, ...]]:
        return "step", ("exp_avg", "exp_avg_sq", "max_exp_avg_sq") if group["amsgrad"] else ("exp_avg", "exp_avg_sq")

    def _memory(self, group: _Group, parameter: Any, gradient: Any) -> tuple[Any, list[Any]]:
        if gradient.is_sparse:
            raise RuntimeError("Adam does not support sparse gradients; use Adagrad, SGD or torch.optim.SparseAdam")
        state = self.state[parameter]
        counter = _counter(state)
        state.update({key: torch.zeros_like(parameter) for key in group.state_keys if key not in state})
        return counter, [state[key] for key in group.state_keys]


class Adam(_Adam, torch.optim.Adam):  # type: ignore[misc]
    """`torch.optim.Adam` for CPU tensors."""


class AdamW(_Adam, torch.optim.AdamW):  # type: ignore[misc]
    """`torch.optim.AdamW` for CPU tensors."""


class Adagrad(_Fused, torch.optim.Adagrad):  # type: ignore[misc]
    """`torch.optim.Adagrad` for CPU tensors."""

    def _settings(self, group: dict[str, Any]) -> dict[str, Any]:
        decay = group["lr_decay"]
        schedule = (lambda t: 1 / (1 + (t - 1) * decay)) if decay else None
        return {"solver": "adagrad", "epsilon": group["eps"], "schedule": schedule}

    def _keys(self, group: dict[str, Any]) -> tuple[str | None, tuple[str, ...]]:
        return "step", ("sum",)

    def _memory(self, group: _Group, parameter: Any, gradient: Any) -> tuple[Any, list[Any]]:
        state = self.state[parameter]
        if "sum" not in state:
            start = group.options["initial_accumulator_value"]
            state["sum"] = torch.full_like(parameter, complex(start, start) if parameter.is_complex() else start)
        return _counter(state), [state["sum"]]


class SGD(_Fused, torch.optim.SGD):  # type: ignore[misc]
    """`torch.optim.SGD` for CPU tensors."""

    def _settings(self, group: dict[str, Any]) -> dict[str, Any]:
        if not group["momentum"]:
            return {"solver": "sgd"}
        options = {key: group[key] for key in ("momentum", "dampening", "nesterov")}
        return {"solver": "momentum", "momentum_form": "buffer", **options}

    def _keys(self, group: dict[str, Any]) -> tuple[str | None, tuple[str, ...]]:
        return None, ("momentum_buffer",) if group["momentum"] else ()

    def _memory(self, group: _Group, parameter: Any, gradient: Any) -> tuple[Any, list[Any]]:
        # PyTorch counts no steps here. The library needs to know only whether this is the buffer's first.
        if not group.state_keys:
            return array.array("d", [0]), []
        state = self.state[parameter]
        buffer = state.get("momentum_buffer")
        counter = array.array("d", [buffer is not None])
        if buffer is None or buffer.is_sparse:
            buffer = state["momentum_buffer"] = torch.zeros_like(parameter) if buffer is None else buffer.to_dense()
        return counter, [buffer]
