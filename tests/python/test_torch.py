"""stochopt.torch against torch.optim. `make test-torch` installs PyTorch and runs these."""

import copy
import itertools
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")
fused = pytest.importorskip("stochopt.torch")

METHODS = [
    ("Adam", {}),
    ("Adam", {"amsgrad": True, "weight_decay": 0.1, "maximize": True, "betas": (0.5, 0.6)}),
    ("AdamW", {}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.3, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
    ("SGD", {"weight_decay": 0.1}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3}),
    ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
]


@pytest.fixture(params=["recent", "earlier"])
def _either_release(request, monkeypatch):
    """Earlier releases of PyTorch have only DLPack's capsules, and lend no threads."""
    if request.param == "earlier":
        monkeypatch.setattr(fused, "_EXPORTER", (torch.Tensor, None, fused.to_dlpack))
        monkeypatch.setattr(fused, "_PARALLEL_FOR", None)


def parameters(dtype=torch.float64):
    torch.manual_seed(0)
    tensors = [
        torch.randn(37, dtype=dtype),
        torch.randn(2, 3, 4, 5, dtype=dtype).to(memory_format=torch.channels_last),
        torch.randn(6, 8, dtype=dtype)[:, ::2],
        torch.randn((), dtype=dtype),
        torch.randn(0, dtype=dtype),
    ]
    return [tensor.requires_grad_() for tensor in tensors]


def train(optimizer, steps, scheduler=None):
    """Take steps on seeded, contiguous gradients. The first parameter has none on odd steps."""
    for t in steps:
        torch.manual_seed(t)
        for index, parameter in enumerate(all_of(optimizer)):
            parameter.grad = None if index == 0 and t % 2 else torch.randn(parameter.shape, dtype=parameter.dtype)
        optimizer.step()
        if scheduler:
            scheduler.step()
    return all_of(optimizer)


def all_of(optimizer):
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


@pytest.mark.usefixtures("_either_release")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex128])
@pytest.mark.parametrize(("name", "options"), METHODS)
def test_matches_pytorch(name, options, dtype):
    def run(module):
        first, *others = parameters(dtype)
        groups = [{"params": [first], "lr": 0.2}, {"params": others}]
        return train(getattr(module, name)(groups, lr=0.05, **options), range(1, 9))

    torch.testing.assert_close(run(fused), run(torch.optim))


@pytest.mark.parametrize(("name", "options"), [("AdamW", {}), ("SGD", {"momentum": 0.9})])
def test_follows_a_scheduler_of_rate_and_momentum(name, options):
    def run(module):
        optimizer = getattr(module, name)(parameters(), **options)
        return train(optimizer, range(9), torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.3, total_steps=10))

    torch.testing.assert_close(run(fused), run(torch.optim))


@pytest.mark.parametrize(("first", "second"), [(fused, torch.optim), (torch.optim, fused)])
@pytest.mark.parametrize(("name", "options"), METHODS)
def test_state_dict_crosses_over(name, options, first, second):
    begun = getattr(first, name)(parameters(), **options)
    resumed = getattr(second, name)(train(begun, range(3)), **options)
    resumed.load_state_dict(copy.deepcopy(begun.state_dict()))
    unbroken = getattr(torch.optim, name)(parameters(), **options)
    torch.testing.assert_close(train(resumed, range(3, 6)), train(unbroken, range(6)))


@pytest.mark.usefixtures("_either_release")
@pytest.mark.parametrize(("name", "options"), METHODS)
def test_follows_changes_after_like_steps(name, options):
    def run(module):
        tensors = [torch.ones(4, 4, requires_grad=True), torch.ones(4, 4, requires_grad=True)]
        optimizer = getattr(module, name)(tensors[:1], **options)
        changes = [
            lambda: optimizer.param_groups[0].update(lr=0.3),
            lambda: optimizer.add_param_group({"params": tensors[1:]}),
            lambda: setattr(tensors[0], "data", tensors[0].data.t()),
            lambda: setattr(tensors[0], "data", tensors[0].data.contiguous()),
            lambda: optimizer.state.update(zip(tensors, [optimizer.state[t] for t in tensors[::-1]], strict=True)),
            lambda: optimizer.state.clear() if name != "Adagrad" else None,
            lambda: optimizer.param_groups[0].update(momentum=0.5),
        ]
        for t, change in enumerate(changes):
            train(optimizer, [4 * t, 4 * t + 2])
            change()
        return train(optimizer, [100])

    torch.testing.assert_close(run(fused), run(torch.optim))


@pytest.mark.usefixtures("_either_release")
@pytest.mark.parametrize(("name", "options"), METHODS)
def test_dense_tensors_are_staged_only_for_their_first_step(name, options, monkeypatch):
    def run(module, after_first):
        tensors = [torch.ones(1025, 1, 1024).permute(2, 1, 0), torch.ones(9)[2:], *parameters()[:2], torch.ones(())]
        optimizer = getattr(module, name)([tensor.detach() for tensor in tensors], **options)
        train_once(optimizer)
        after_first()
        return train_once(optimizer)

    ours = run(fused, lambda: monkeypatch.setattr(fused._Staging, "row", None))
    torch.testing.assert_close(ours, run(torch.optim, lambda: None))


@pytest.mark.usefixtures("_either_release")
@pytest.mark.parametrize(
    "gradient",
    [
        lambda: torch.tensor([[1.0, -2]]).expand(2, 2),
        lambda: torch.tensor([[1.0, -2], [3, -4]]).t(),
        lambda: torch._neg_view(torch.ones(2, 2)),
    ],
)
def test_a_gradient_is_read_by_its_meaning(gradient):
    x = torch.zeros(2, 2, requires_grad=True)
    x.grad = gradient()
    fused.SGD([x], lr=1).step()
    torch.testing.assert_close(x, -gradient())


@pytest.mark.usefixtures("_either_release")
def test_a_lazy_copy_keeps_its_values():
    optimizer = fused.Adam([torch.ones(3)])
    (x,) = train_once(optimizer)
    before, lazy = x.clone(), torch._lazy_clone(x)
    optimizer.step()
    assert torch.equal(lazy, before)
    assert (x < before).all()


@pytest.mark.usefixtures("_either_release")
@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, state: setattr(x, "data", x.data[:2]),
        lambda x, state: setattr(x.grad, "data", x.grad[:2]),
        lambda x, state: state["exp_avg"].resize_(2),
        lambda x, state: state["exp_avg_sq"].untyped_storage().resize_(0),
        lambda x, state: x.grad.untyped_storage().resize_(0),
    ],
)
def test_a_tensor_that_shrank_in_place_is_refused_before_any_moves(spoil):
    optimizer = fused.Adam([torch.ones(4), torch.ones(4)])
    first, second = train_once(optimizer)
    before = first.clone()
    spoil(second, optimizer.state[second])
    with pytest.raises(ValueError, match="params"):
        optimizer.step()
    assert torch.equal(first, before)


def test_deep_copy_goes_on_alone():
    optimizer = fused.Adam(parameters())
    train(optimizer, range(2))
    twin = copy.deepcopy(optimizer)
    torch.testing.assert_close(train(twin, range(2, 4)), train(optimizer, range(2, 4)), rtol=0, atol=0)


def test_follows_replaced_storage_and_state():
    def run(module):
        optimizer = module.Adam(parameters())
        for parameter in train(optimizer, range(2)):
            parameter.data = parameter.data * 2
            optimizer.state[parameter]["exp_avg"] = torch.ones_like(parameter)
        return train(optimizer, range(2, 4))

    torch.testing.assert_close(run(fused), run(torch.optim))


@pytest.mark.filterwarnings("ignore:Sparse invariant")
@pytest.mark.parametrize(("name", "options"), [("Adagrad", {"lr_decay": 0.5}), ("SGD", {}), ("SGD", {"momentum": 0.5})])
def test_sparse_embedding(name, options):
    def run(module):
        torch.manual_seed(0)
        embedding = torch.nn.Embedding(10, 3, sparse=True)
        optimizer = getattr(module, name)(embedding.parameters(), lr=0.1, **options)
        for words in ([7, 1, 7], [], [2, 1]):
            optimizer.zero_grad()
            embedding(torch.tensor(words, dtype=torch.long)).square().sum().backward()
            optimizer.step()
        return embedding.weight

    torch.testing.assert_close(run(fused), run(torch.optim))


def test_bfloat16_is_stepped_in_float32():
    ours, theirs = (train(module.Adam(parameters(torch.bfloat16), lr=0.1), range(3)) for module in (fused, torch.optim))
    torch.testing.assert_close(ours, theirs, atol=0.03, rtol=0.02)


def test_closure_and_hooks():
    x = torch.ones(1, requires_grad=True)
    optimizer, seen = fused.SGD([x], lr=0.25), []
    optimizer.register_step_pre_hook(lambda *_: seen.append(x.item()))
    optimizer.register_step_post_hook(lambda *_: seen.append(x.item()))

    def closure():
        loss = x.square().sum()
        loss.backward()
        return loss

    with torch.no_grad():
        assert optimizer.step(closure).item() == 1
    assert seen == [1, 0.5]


def test_the_profiler_sees_a_step():
    with torch.profiler.profile() as profile:
        train(fused.Adam(parameters()), [0])
    assert "Optimizer.step#Adam.step" in [event.name for event in profile.events()]


def test_autograd_sees_the_write():
    x = torch.ones(3, requires_grad=True)
    loss = x.square().sum()
    loss.backward(retain_graph=True)
    fused.SGD([x]).step()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_grad_scaler_unscales_even_with_fused():
    x = torch.ones(1, requires_grad=True)
    optimizer, scaler = fused.SGD([x], lr=0.25, fused=True), torch.amp.GradScaler("cpu")
    scaler.scale(x.square().sum()).backward()
    scaler.step(optimizer)
    assert x.item() == 0.5


@pytest.mark.parametrize("count", [2**24, 2**31 - 1])
def test_large_step_counts_rise(count):
    optimizer = fused.Adam(parameters())
    state = optimizer.state[train(optimizer, [0])[0]]
    state["step"].fill_(count)
    train(optimizer, [2])
    assert state["step"].item() == count + 1


def test_refuses_what_c_cannot_reach():
    elsewhere = torch.ones(3, device="meta", requires_grad=True)
    with pytest.raises(ValueError, match="CPU"):
        train_once(fused.Adam([elsewhere]))
    with pytest.raises(ValueError, match="differentiable"):
        train_once(fused.Adam(parameters(), differentiable=True))
    optimizer = fused.Adam(parameters())
    optimizer.state[train_once(optimizer)[0]]["exp_avg"] = torch.zeros(2, dtype=torch.float64)
    with pytest.raises(ValueError, match="shape"):
        train_once(optimizer)


def train_once(optimizer):
    for parameter in all_of(optimizer):
        parameter.grad = torch.ones_like(parameter)
    optimizer.step()
    return all_of(optimizer)


THREADED_WORK = """
import numpy as np, sklearn.cluster, stochopt.torch
x = np.random.default_rng(0).standard_normal((20000, 50))
sklearn.cluster.KMeans(3, n_init=1, max_iter=3).fit(x)
w = torch.randn(600, 600, requires_grad=True)
(w @ w).sum().backward()
stochopt.torch.Adam([w]).step()
print(stochopt.LinearClassifier(n_jobs=2).fit(x, x[:, 0] > x[:, 1] ** 3).stop_reason_)
"""


@pytest.mark.parametrize("order", list(map(", ".join, itertools.permutations(["stochopt", "sklearn", "torch"]))))
def test_thread_pools_live_together(order):
    run = subprocess.run([sys.executable, "-c", f"import {order}{THREADED_WORK}"], capture_output=True, text=True)
    assert run.stdout.strip() in ("converged", "precision_floor"), run.stderr
