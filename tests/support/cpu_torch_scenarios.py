"""A script that is written for a GPU. test_run_on_cpu.py runs it under `warploom run --cpu`."""

import threading

import torch
import triton
import triton.language as tl
from library_operators import BOUNDS, FLA, LIGER, error_of

SCENARIOS = []
scenario = SCENARIOS.append


@triton.jit
def double_kernel(x, out):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.load(x + i) * 2)


def double(x):
    assert x.is_cuda
    double_kernel[(1,)](x.contiguous(), out := torch.empty(8, device="cuda"))
    return out


class Double(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
    def forward(ctx, x):
        assert x.dtype == torch.float32
        return double(x)

    @staticmethod
    def backward(ctx, gradient):
        return double(gradient)


@scenario
def tensors_know_their_side():
    host = torch.arange(8.0)
    moved = [host.cuda(), host.to("cuda:0"), host.to(0), torch.zeros_like(host, device="cuda")]
    assert all(x.is_cuda and x[1:].device == torch.device("cuda", 0) for x in moved)
    assert not any(x.is_cuda for x in (host, host + 1, moved[0].cpu()))
    moved[0].zero_()
    assert double(moved[1]).tolist() == (host * 2).tolist() == list(range(0, 16, 2))
    assert torch.nn.Linear(2, 2).cuda().weight.is_cuda


@scenario
def autograd_allocates_in_backward_under_autocast():
    x = torch.ones(8, device="cuda", dtype=torch.half, requires_grad=True)
    with torch.autocast("cuda", torch.bfloat16):
        y = Double.apply(x)
        assert (y[None] @ y[:, None]).dtype == torch.bfloat16
        assert x.softmax(0).dtype == torch.float32
    y.sum().backward()
    assert x.grad.is_cuda and x.grad.tolist() == [2] * 8


@scenario
def streams_events_threads_and_benchmarks():
    x, results = torch.ones(8, device="cuda"), []
    start, end = torch.cuda.Event(enable_timing=True), torch.Event(enable_timing=True)
    with torch.cuda.device(x.device), torch.cuda.stream(stream := torch.cuda.Stream()):
        assert torch.cuda.current_stream() == stream and isinstance(stream, torch.Stream)
        start.record()
        (thread := threading.Thread(target=lambda: results.append(double(x)))).start()
        thread.join()
        end.record()
    torch.cuda.synchronize()
    assert start.elapsed_time(end) > 0 and torch.cuda.current_stream() != stream
    times = triton.testing.do_bench(lambda: results.append(double(x)), quantiles=[0.5, 0.2])
    assert len(times) == 2 and [each.tolist() for each in results] == [[2] * 8] * 2


@scenario
def queries_describe_the_arch():
    assert torch.cuda.is_available() and torch.get_device_module() is torch.cuda
    assert (torch.cuda.device_count(), torch.cuda.get_device_capability()) == (1, (9, 0))
    assert torch.cuda.get_device_properties(0).multi_processor_count == 132


@scenario
def a_custom_operator_gets_the_kernel_of_its_side():
    @torch.library.custom_op("scenarios::double", mutates_args=(), device_types="cuda")
    def operator(x: torch.Tensor) -> torch.Tensor:
        return double(x)

    operator.register_kernel("cpu", lambda x: x * 3)
    assert (operator(torch.ones(8).cuda())[0], operator(torch.ones(8))[0]) == (2, 3)


@scenario
def torch_compile_runs_eagerly():
    assert torch.compile(lambda x: double(x) + 1)(torch.ones(8).cuda()).tolist() == [3] * 8


@scenario
def libraries_match_pytorch():
    for operator in (LIGER["swiglu"], LIGER["cross_entropy"], FLA["fused_recurrent_hgrn"]):
        assert error_of(operator, torch.float32, 64) < BOUNDS[torch.float32]


if __name__ == "__main__":
    for each in SCENARIOS:
        each()
        print("passed:", each.__name__)
