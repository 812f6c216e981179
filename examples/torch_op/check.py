"""Run the operator and its error path, on the GPU too if the wheel and the machine have one."""

import torch
import yardop

has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key("yardop::scale", "CUDA")
for device in ["cpu", "cuda"] if has_kernel and torch.cuda.is_available() else ["cpu"]:
    assert yardop.scale(torch.tensor([1.0, 2.0], device=device), 3).tolist() == [3, 6]
    try:
        yardop.scale(torch.ones(2, 3, device=device), 1)
    except ValueError as error:
        message = str(error)
    assert "[2, 3]" in message
    del message
