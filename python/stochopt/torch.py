"""PyTorch's optimisers for CPU tensors, with each step made in one C call.

Each class inherits its namesake's arguments, parameter groups and `state_dict`, and replaces only `step`.
"""

import array
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

from stochopt._settings import Scope
from stochopt._stepper import Method, Row, Stepper

__all__ = ["SGD", "Adagrad", "Adam", "AdamW"]

_FLOATS = (torch.float32, torch.float64)
_LARGE, _PAGE, _STAGGER = 4 << 20, 4096, 1088  # bytes
_address = torch.Tensor.data_ptr


class _Plan:
    """The tensors of one step, as C takes them. Unless one needs a copy, later steps can use the same plan."""

    def __init__(self) -> None:
        self.parameters: list[Any] = []
        self.rows: list[Row] = []
        self._groups: list[int] = []
        self._copies: list[tuple[Any, Any]] = []
        self._kept: list[Any] = []  # C has only addresses, and no other tensor may come to have one of them
        self.is_reusable = True

    def add(self, group: int, counter: Any, parameter: Any, gradient: Any, states: list[Any]) -> None:
        values, gradient, *states = self._flattened([parameter, gradient, *states])
        self._kept += counter, values, *states
        memory = [values.data_ptr(), *(state.data_ptr() for state in states), None, None, None][:4]
        counted = counter.data_ptr() if isinstance(counter, torch.Tensor) else counter
        self.rows.append((gradient.data_ptr(), (values.element_size(), values.numel(), counted, *memory)))
        self.parameters.append(parameter)
        self._groups.append(group)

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
        if flat[1].data_ptr() != tensors[1].data_ptr():
            self._use_once(flat[1])
        for view, copy in zip(views[:1] + views[2:], flat[:1] + flat[2:], strict=True):
            if copy is not view:
                self._copies.append((view, self._use_once(copy)))
        return flat

    def _use_once(self, tensor: Any) -> Any:
        self._kept.append(tensor)
        self.is_reusable = False
        return tensor

    def add_sparse(self, group: int, counter: Any, parameter: Any, gradient: Any, states: list[Any]) -> None:
        """Update only the gradient's rows, where the tensors allow it."""
        gradient = gradient.coalesce()
        is_plain = all(tensor.is_contiguous() and tensor.dtype is gradient.dtype for tensor in (parameter, *states))
        if not (is_plain and gradient.dtype in _FLOATS and gradient.sparse_dim() == 1 and gradient.values().numel()):
            self.add_densified(group, counter, parameter, gradient, states)
            return
        rows, values = (self._use_once(part.contiguous()) for part in (gradient.indices(), gradient.values()))
        self.add(group, counter, parameter, parameter.view(gradient.shape), states)
        self.rows[-1] = (values.data_ptr(), self.rows[-1][1], (rows.data_ptr(), rows.numel(), values[0].numel()))

    def add_densified(self, group: int, counter: Any, parameter: Any, gradient: Any, states: list[Any]) -> None:
        self.add(group, counter, parameter, self._use_once(gradient.to_dense()), states)

    def carry_out(self, stepper: Stepper, settings: list[Any]) -> None:
        pairs = zip(self._groups, self.rows, strict=True)
        if self.is_reusable:
            trios = zip(pairs, self.parameters, strict=True)
            stepper.step([(settings[group], each.grad.data_ptr(), row[1]) for (group, row), each in trios])
        else:
            stepper.step([(settings[group], *row) for group, row in pairs])
        for view, copy in self._copies:
            view.copy_(copy)
        torch.autograd.graph.increment_version(self.parameters)  # autograd cannot see a write from C


def _layout(groups: list[dict[str, Any]], state: dict[Any, dict[str, Any]]) -> Any:
    """Describe all that a plan depends on, at a fraction of the cost of checking it."""
    try:
        return [
            (id(each), each.data_ptr(), each.stride(), gradient.stride(), gradient.nbytes, number, kind)
            for number, group in enumerate(groups)
            for kind in [(group.get("amsgrad"), not group.get("momentum"))]
            for each in group["params"]
            if (gradient := each.grad) is not None
        ] + [(id(each), *map(_address, kept.values())) for each, kept in state.items()]
    except (RuntimeError, TypeError):  # a sparse gradient, or state that is not a tensor
        return object()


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

    def _add_sparse(self, plan: _Plan, group: dict[str, Any]) -> Callable[..., None]:
        is_local = not group["weight_decay"] and not group.get("momentum")
        return plan.add_sparse if is_local else plan.add_densified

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

    def _plan(self) -> _Plan:
        last: tuple[Any, _Plan] | None = vars(self).get("_last_plan")
        if last and last[0] == _layout(self.param_groups, self.state):
            return last[1]
        plan = _Plan()
        for index, group in enumerate(self.param_groups):
            for parameter in group["params"]:
                if (gradient := parameter.grad) is not None:
                    add = self._add_sparse(plan, group) if gradient.is_sparse else plan.add
                    counter, states = self._memory(group, parameter)
                    add(index, counter, parameter, gradient, states)
        self._last_plan = (_layout(self.param_groups, self.state), plan) if plan.is_reusable else None
        return plan

    def _step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        settings = [self._method(index, group).settings for index, group in enumerate(self.param_groups)]
        self._plan().carry_out(self._stepper(), settings)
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


def _zeros_like(parameter: Any, number: int) -> Any:
    """Allocate a parameter's state number 0, 1 or 2.

    A large step is bound by memory. NumPy asks for huge pages, which PyTorch does not, and arrays that start at
    different places in a page do not compete for the same lines of the cache.
    """
    if parameter.nbytes < _LARGE or not parameter.is_contiguous() or not parameter.is_cpu:
        return torch.zeros_like(parameter)
    memory = np.empty(parameter.nbytes + _PAGE, np.uint8)
    start = ((number + 1) * _STAGGER - memory.ctypes.data) % _PAGE
    return torch.from_numpy(memory[start : start + parameter.nbytes]).view(parameter.dtype).view_as(parameter).zero_()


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
            state.update({key: _zeros_like(parameter, number) for number, key in enumerate(keys) if key not in state})
        return counter, [state[key] for key in keys]

    def _add_sparse(self, plan: _Plan, group: dict[str, Any]) -> Callable[..., None]:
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
            buffer = state["momentum_buffer"] = _zeros_like(parameter, 0) if buffer is None else buffer.to_dense()
        return counter, [buffer]
