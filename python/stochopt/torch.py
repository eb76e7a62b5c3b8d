"""PyTorch's optimisers for CPU tensors, with each step made in one C call.

Each class inherits its namesake's arguments, parameter groups and `state_dict`, and replaces only `step`.
"""

import array
from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

from stochopt._settings import Scope
from stochopt._stepper import Method, Row, Stepper

__all__ = ["SGD", "Adagrad", "Adam", "AdamW"]

_ITEM_SIZES = {torch.float32: 4, torch.float64: 8}
_NO_STATES = (None, None, None)


class _Table:
    """The tensors of one step, as C takes them."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.parameters: list[Any] = []
        self._copies: list[tuple[Any, Any]] = []
        self._kept: list[Any] = []  # C has only their addresses

    def add(self, method: Method, counter: Any, parameter: Any, gradient: Any, states: list[Any]) -> None:
        dtype, shape = parameter.dtype, parameter.shape
        tensors = [parameter, gradient, *states]
        addresses = [
            tensor.data_ptr()
            for tensor in tensors
            if tensor.is_contiguous() and tensor.dtype is dtype and tensor.is_cpu and tensor.shape == shape
        ]
        if len(addresses) < len(tensors) or dtype not in _ITEM_SIZES:
            parameter, _, *states = flat = self._flattened(tensors)
            dtype, addresses = parameter.dtype, [tensor.data_ptr() for tensor in flat]
        addresses += _NO_STATES[len(states) :]
        self.rows.append((method.settings, _ITEM_SIZES[dtype], parameter.numel(), counter, *addresses))
        self.parameters.append(tensors[0])

    def _flattened(self, tensors: list[Any]) -> list[Any]:
        """View all in the order of the parameter's memory. Any that is still not flat floats is copied."""
        if any(not tensor.is_cpu or tensor.shape != tensors[0].shape for tensor in tensors):
            raise ValueError("params must be on the CPU, with gradients and state of their own shape")
        order = sorted(range(tensors[0].dim()), key=tensors[0].stride, reverse=True)
        views = [tensor.detach().permute(order) for tensor in tensors]
        if views[0].is_complex():
            views = [torch.view_as_real(view.resolve_conj()) for view in views]
        dtype = torch.promote_types(views[0].dtype, torch.float32)
        flat = [view.to(dtype).contiguous() for view in views]
        self._copies += [(view, copy) for i, (view, copy) in enumerate(zip(views, flat, strict=True)) if i != 1]
        self._kept += flat
        return flat

    def add_sparse(self, method: Method, counter: Any, parameter: Any, gradient: Any, states: list[Any]) -> None:
        """Update only the gradient's rows, where the tensors allow it."""
        is_plain = all(
            tensor.is_contiguous()
            and tensor.is_cpu
            and (tensor.dtype, tensor.shape) == (gradient.dtype, gradient.shape)
            for tensor in (parameter, *states)
        )
        if not is_plain or gradient.sparse_dim() != 1 or gradient.dtype not in _ITEM_SIZES:
            self.add_densified(method, counter, parameter, gradient, states)
            return
        gradient = gradient.coalesce()
        rows, values = gradient.indices().contiguous(), gradient.values().contiguous()
        if rows.numel() == 0:  # an empty tensor has no address, but the step must still be counted
            rows = values = parameter
        self._kept += rows, values
        self.add(method, counter, parameter, parameter, states)
        row = self.rows[-1]
        sparse = (rows.data_ptr(), gradient.indices().numel(), parameter.shape[1:].numel())
        self.rows[-1] = (*row[:5], values.data_ptr(), *row[6:], *sparse)

    def add_densified(self, method: Method, counter: Any, parameter: Any, gradient: Any, states: list[Any]) -> None:
        self._kept.append(gradient.to_dense())
        self.add(method, counter, parameter, self._kept[-1], states)

    def finish(self) -> None:
        for view, copy in self._copies:
            if copy is not view:
                view.copy_(copy)
        torch.autograd.graph.increment_version(self.parameters)  # autograd cannot see a write from C


class _Fused:
    param_groups: list[dict[str, Any]]
    state: dict[Any, dict[str, Any]]

    # With fused=True the namesake would promise GradScaler to unscale the gradients itself.
    _step_supports_amp_scaling = property(lambda self: False, lambda self, value: None)

    def _settings(self, group: dict[str, Any]) -> dict[str, Any]:
        """Translate a group's own options."""
        raise NotImplementedError

    def _memory(self, group: dict[str, Any], parameter: Any) -> tuple[Any, list[Any]]:
        """Return a parameter's counter of steps and its state, made if it is new."""
        raise NotImplementedError

    def _add_sparse(self, table: _Table, group: dict[str, Any]) -> Callable[..., None]:
        is_local = not group["weight_decay"] and not group.get("momentum")
        return table.add_sparse if is_local else table.add_densified

    def _method(self, index: int, group: dict[str, Any]) -> Method:
        """Read a group's options, which a scheduler may have changed."""
        if group.get("differentiable"):
            raise ValueError("differentiable must be False: autograd cannot follow a step made in C")
        values = self._settings(group)
        values["step"], values["weight_decay"] = float(group["lr"]), float(group["weight_decay"])
        values["gradient_scale"] = -1.0 if group["maximize"] else 1.0
        known: dict[int, tuple[dict[str, Any], Method]] = vars(self).setdefault("_methods", {})
        if index not in known or known[index][0] != values:
            known[index] = values, Method(values, Scope.OPTIMIZER)
        return known[index][1]

    def _stepper(self) -> Stepper:
        threads = torch.get_num_threads()
        if vars(self).get("_threads") != threads:
            self._threads, self._handle = threads, Stepper(Method({"threads": threads}, Scope.OPTIMIZER))
        return self._handle

    def _step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        table = _Table()
        for index, group in enumerate(self.param_groups):
            method = self._method(index, group)
            for parameter in group["params"]:
                if (gradient := parameter.grad) is not None:
                    add = self._add_sparse(table, group) if gradient.is_sparse else table.add
                    counter, states = self._memory(group, parameter)
                    add(method, counter, parameter, gradient, states)
        self._stepper().step(table.rows)
        table.finish()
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
    """Return the address of `step`, made a float64 since a float32 stops counting at 2²⁴."""
    step = state.get("step", 0)
    if not isinstance(step, torch.Tensor) or step.dtype is not torch.float64 or not step.is_cpu:
        step = state["step"] = torch.tensor(float(step), dtype=torch.float64, device="cpu")
    return step.data_ptr()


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

    def _memory(self, group: dict[str, Any], parameter: Any) -> tuple[Any, list[Any]]:
        state = self.state[parameter]
        counter = _counter(state)
        keys = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq") if group["amsgrad"] else ("exp_avg", "exp_avg_sq")
        if keys[-1] not in state:
            state.update({key: torch.zeros_like(parameter) for key in keys if key not in state})
        return counter, [state[key] for key in keys]

    def _add_sparse(self, table: _Table, group: dict[str, Any]) -> Callable[..., None]:
        raise RuntimeError("Adam does not support sparse gradients; use Adagrad, SGD or torch.optim.SparseAdam")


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

    def _memory(self, group: dict[str, Any], parameter: Any) -> tuple[Any, list[Any]]:
        state = self.state[parameter]
        if "sum" not in state:
            start = group["initial_accumulator_value"]
            state["sum"] = torch.full_like(parameter, complex(start, start) if parameter.is_complex() else start)
        return _counter(state), [state["sum"]]


class SGD(_Fused, torch.optim.SGD):  # type: ignore[misc]
    """`torch.optim.SGD` for CPU tensors."""

    def _settings(self, group: dict[str, Any]) -> dict[str, Any]:
        if not group["momentum"]:
            return {"solver": "sgd"}
        options = {key: group[key] for key in ("momentum", "dampening", "nesterov")}
        return {"solver": "momentum", "momentum_form": "buffer", **options}

    def _memory(self, group: dict[str, Any], parameter: Any) -> tuple[Any, list[Any]]:
        # PyTorch counts no steps here. The library needs to know only whether this is the buffer's first.
        if not group["momentum"]:
            return array.array("d", [0]), []
        state = self.state[parameter]
        buffer = state.get("momentum_buffer")
        counter = array.array("d", [buffer is not None])
        if buffer is None or buffer.is_sparse:
            buffer = state["momentum_buffer"] = torch.zeros_like(parameter) if buffer is None else buffer.to_dense()
        return counter, [buffer]
